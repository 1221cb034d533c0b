"""A compute unit's hardware, as the wavefronts of one pool reach it."""

from typing import NamedTuple, final

from librt.vecs import append, pop, vec
from mypy_extensions import i64

from lanewise.timing.clock import NEVER, Resource
from lanewise.timing.coalescer import Coalescer
from lanewise.timing.gpu.steps import SCALAR_UNIT, VECTOR_MEMORY_UNIT, Step
from lanewise.timing.gpu.waitcount import WaitCount
from lanewise.timing.ledger import BRANCH, LOCAL_MEMORY_BUSY, SCALAR_BUSY, SIMD_BUSY, VECTOR_MEMORY_BUSY, Account
from lanewise.timing.memory.cache import WriteThroughCache
from lanewise.timing.pool import Pool
from lanewise.timing.ports import ATOMIC, Message
from lanewise.timing.scheduling import Contender, Gate


class Caches(NamedTuple):
    """The first-level caches that serve one compute unit."""

    vector: WriteThroughCache
    scalar: WriteThroughCache
    instruction: WriteThroughCache


@final
class LineRequest(Message):
    def __init__(self, path: "MemoryPath", wavefront: Contender, count: WaitCount) -> None:
        super().__init__()
        self.path = path
        self.wavefront = wavefront
        self.count = count
        self.entry: i64 = 0
        self.tail: i64 = 0

    def fire(self, now: i64) -> None:
        self.path.spares.requests = append(self.path.spares.requests, self)
        if self.count.answer(self.entry, now + self.tail):
            self.path.finish_access(now)
            self.wavefront.resume(now + 1)


@final
class Spares:
    """Requests that are back home, kept so that a steady stream of accesses allocates nothing."""

    def __init__(self) -> None:
        self.requests = vec[LineRequest]()


@final
class MemoryPath:
    """From a pool, through one of the compute unit's units, to a first-level cache."""

    def __init__(self, pool: Pool, gate: Gate, cache: WriteThroughCache, spares: Spares, most_in_flight: i64) -> None:
        self.cache = cache
        self.spares = spares
        self._pool = pool
        self._gate = gate
        self._room = most_in_flight
        self._gate_would_open_at: i64 = 0

    def access(self, wavefront: Contender, count: WaitCount, step: Step, touched: Coalescer, start: i64) -> None:
        """Sends a request for each line that an instruction touches."""
        if touched.count == 0:
            count.add(step.index, start + step.lead + step.tail)
            return
        entry = count.add_unanswered(step.index, touched.count)
        for place in range(touched.count):
            if len(self.spares.requests):
                self.spares.requests, request = pop(self.spares.requests)
                request.path = self
                request.wavefront = wavefront
                request.count = count
            else:
                request = LineRequest(self, wavefront, count)
            line = touched.lines[place]
            request.entry = entry
            request.tail = step.tail
            request.kind = step.request
            request.address = line.address
            request.parts = line.parts
            request.passes = touched.lanes_per_address(line, step.access_bytes) if step.request == ATOMIC else 1
            self.cache.send(request, start + step.lead)
        self._room -= 1
        if self._room == 0:
            self._gate_would_open_at = self._gate.opens_at
            self._gate.opens_at = NEVER

    def finish_access(self, now: i64) -> None:
        if self._room == 0:
            self._gate.opens_at = max(self._gate_would_open_at, now + 1)
            self._pool.wake(self._gate.opens_at)
        self._room += 1


@final
class Units:
    """Each list is in the order of the units' numbers in steps.py."""

    def __init__(
        self, pool: Pool, resources: list[Resource], caches: Caches, spares: Spares, nobody: Account, in_flight: i64
    ) -> None:
        causes = [SIMD_BUSY, SCALAR_BUSY, BRANCH, LOCAL_MEMORY_BUSY, VECTOR_MEMORY_BUSY, SCALAR_BUSY]
        gates = vec[Gate]([Gate(cause, nobody) for cause in causes])
        self.pool = pool
        self.resources = vec[Resource](resources)
        self.gates = gates
        self.vector_path = MemoryPath(pool, gates[VECTOR_MEMORY_UNIT], caches.vector, spares, in_flight)
        self.scalar_path = MemoryPath(pool, gates[SCALAR_UNIT], caches.scalar, spares, NEVER)
        self.instruction_l1 = caches.instruction
        self.fetch = Resource(1)
