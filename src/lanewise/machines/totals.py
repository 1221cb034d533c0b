"""Each field has its own bounds. These bound the products, which decide how much host memory a simulation takes."""

from lanewise.errors import InputError
from lanewise.machines.layout import Layout
from lanewise.machines.modules import Cache, MainMemory

MAX_WAVEFRONTS = 16_384
MAX_IN_FLIGHT = 32_768
MAX_CACHE_LINES = 1 << 22
MAX_MSHRS = 1 << 20
MAX_CHANNELS = 4096


def check_totals(layout: Layout) -> None:
    gpu = layout.machine.gpu
    pools = gpu.compute_units * gpu.wavefront_pools
    caches = [site.shape for site in layout.sites if isinstance(site.shape, Cache)]
    memories = [site.shape for site in layout.sites if isinstance(site.shape, MainMemory)]
    lines = sum(cache.size_bytes // cache.line_bytes for cache in caches)
    for total, most, what, keys in (
        (pools * gpu.wavefronts_per_pool, MAX_WAVEFRONTS, "wavefronts", "gpu.wavefronts_per_pool"),
        (pools * gpu.vector_memory.in_flight, MAX_IN_FLIGHT, "accesses in flight", "gpu.vector_memory.in_flight"),
        (lines, MAX_CACHE_LINES, "cache lines", "the caches' size_bytes"),
        (sum(cache.mshrs for cache in caches), MAX_MSHRS, "MSHRs", "the caches' mshrs"),
    ):
        if total > most:
            raise InputError(
                f"it has {total} {what} in all, and the limit is {most}. Lower gpu.compute_units or {keys}."
            )
    for total, most, what in (
        (sum(memory.directory_lines for memory in memories), 2 * MAX_CACHE_LINES, "directory_lines"),
        (sum(memory.dram.channels for memory in memories), MAX_CHANNELS, "dram.channels"),
    ):
        if total > most:
            raise InputError(f"its memories have {total} {what} in all, and the limit is {most}.")
