"""Times a few windows of a launch, and estimates the gaps between them. See docs/reference/sampling.md."""
