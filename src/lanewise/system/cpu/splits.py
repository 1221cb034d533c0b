"""How the work-groups of one launch are dealt out to the CPU and the GPU."""

from typing import Protocol

from lanewise.model.launch import NDRange

_CLAIMS_PER_THREAD = 4  # at the least, of what is left
_ITEMS_PER_CLAIM, _ITEMS_PER_CONTESTED_CLAIM = 4096, 64  # at the most, unless one work-group has more


class Split:
    """A policy, made anew for each launch. The GPU starts work-groups from the first on, whenever it has room."""

    def __init__(self, groups: int, cpu_share: float) -> None:
        self.groups = groups
        self.cpu_share = cpu_share

    def kept_for_cpu(self) -> int:
        """How many of the last work-groups the GPU may not start."""
        return 0

    def cpu_takes_more(self, left: int, pace: int) -> bool:
        """Whether a free thread takes one that the GPU has not started. If not, that thread has finished.

        The GPU has `left` to finish, and finished `pace` while this thread ran its last.
        """
        return False


class Dynamic(Split):
    """Whichever side is free takes the next, unless the GPU would then have to wait for it."""

    def cpu_takes_more(self, left: int, pace: int) -> bool:
        return left > pace


class Static(Split):
    def kept_for_cpu(self) -> int:
        return round(self.groups * self.cpu_share)


SPLITS: dict[str, type[Split]] = {"dynamic": Dynamic, "static": Static}


class GpuQueue(Protocol):
    """The GPU goes on until it has started so many `groups`."""

    groups: int

    @property
    def started(self) -> int: ...

    @property
    def finished(self) -> int: ...


class Dealer:
    """Gives the CPU its own work-groups in order, and then the GPU's from the far end."""

    def __init__(self, split: Split, gpu: GpuQueue, ndrange: NDRange, threads: int) -> None:
        self.gpu = gpu
        self._split, self._threads, self._group_size = split, threads, ndrange.group_size
        gpu.groups -= min(max(int(split.kept_for_cpu()), 0), gpu.groups)
        self._kept = range(gpu.groups, ndrange.group_count)
        self._seen: dict[int, int] = {}  # by thread, how many the GPU had finished when it last asked

    def take(self, thread: int) -> range:
        gpu, end = self.gpu, self.gpu.groups
        pace, self._seen[thread] = gpu.finished - self._seen.get(thread, gpu.finished), gpu.finished
        if kept := self._kept:
            count = self._claim(len(kept), _ITEMS_PER_CLAIM)
            self._kept = kept[count:]
            return kept[:count]
        if end > gpu.started and self._split.cpu_takes_more(end - gpu.finished, pace):
            gpu.groups -= self._claim(end - gpu.started, _ITEMS_PER_CONTESTED_CLAIM)
        return range(gpu.groups, end)

    def _claim(self, left: int, most_items: int) -> int:
        """Small work-groups go several at a time, because asking costs a system call."""
        return max(1, min(most_items // self._group_size, left // (_CLAIMS_PER_THREAD * self._threads)))
