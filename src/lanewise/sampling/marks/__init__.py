"""Times a launch whose marked loops run a sample of their iterations. docs/marks.md has the method."""
