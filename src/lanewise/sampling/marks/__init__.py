"""Times a launch whose marked loops run a sample of their iterations. docs/reference/marks.md has the method."""
