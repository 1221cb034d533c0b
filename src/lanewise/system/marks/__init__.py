"""Times a launch whose marked loops run a sample of their iterations. docs/marks.md has the method."""

from lanewise.system.marks.launch import MarkedLaunch, has_marks

__all__ = ["MarkedLaunch", "has_marks"]
