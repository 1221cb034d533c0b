"""The user's own readers of the trace. docs/reference/plugins.md is their manual."""

from lanewise.plugins.loading import Plugins

__all__ = ["Plugins"]
