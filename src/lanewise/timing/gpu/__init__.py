"""The timing of a Southern Islands GPU."""

from lanewise.timing.gpu.device import Gpu, Outcome

__all__ = ["Gpu", "Outcome"]
