"""The timing of a GPU. There is one core, which each family sets up with a `CoreModel`."""

from lanewise.timing.gpu.device import Gpu, Outcome

__all__ = ["Gpu", "Outcome"]
