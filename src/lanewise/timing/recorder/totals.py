"""Sums over the parts of a machine, which are read some hundred times in a run."""

from librt.vecs import vec
from mypy_extensions import i64

from lanewise.timing.clock import Resource
from lanewise.timing.ledger import NO_WAVEFRONT, Ledger
from lanewise.timing.memory.cache import Cache
from lanewise.timing.memory.dram import Channel
from lanewise.timing.pool import Pool


def slots_before(now: i64, ledger: Ledger, pools: list[Pool]) -> list[int]:
    """By cause. The turns of sleeping pools are counted but not charged, which would move the remainders of shares."""
    slots = vec[i64]([0] * (NO_WAVEFRONT + 1))
    for account in [*ledger.accounts, ledger.nobody]:
        for cause in range(i64(NO_WAVEFRONT + 1)):
            slots[cause] += account.slots[cause]
    for pool in pools:
        turns = max(now - pool._uncharged_turn + pool._period - 1, 0) // pool._period
        gate, resident = pool._shut_gate, i64(len(pool.wavefronts))
        if gate is not None or resident == 0:
            slots[ledger.vacancy if gate is None else gate.cause] += turns
        else:
            for place in range(resident):
                slots[pool.wavefronts[place].cause] += (turns + place) // resident
    return [int(count) for count in slots]


def mean_busy_cycles(resources: list[Resource]) -> float:
    total: i64 = 0
    for resource in resources:
        total += resource.busy_cycles
    return int(total) / (len(resources) * int(resources[0].copies))


def wavefront_cycles(pools: list[Pool]) -> int:
    total: i64 = 0
    for pool in pools:
        total += pool.wavefront_cycles()
    return total


def mean_cache_cycles(caches: list[Cache]) -> float:
    return sum([cache.busy_cycles() for cache in caches]) / len(caches)


def mean_channel_cycles(channels: list[Channel]) -> float:
    return sum([channel.busy_cycles() for channel in channels]) / len(channels)
