"""Times a few windows of a launch, and estimates the gaps between them. docs/sampling.md explains the method."""
