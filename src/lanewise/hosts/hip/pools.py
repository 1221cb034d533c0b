"""Stream-ordered memory. A pool keeps accounts of what it would hold, and each allocation gets addresses of its own."""

from collections.abc import Sequence
from functools import partial
from typing import Self

from lanewise.hosts.hip.allocating import allocate, block_starting_at
from lanewise.hosts.hip.blocks import Block
from lanewise.hosts.hip.commands import After, Command, Queue, StreamHandle, Work
from lanewise.hosts.hip.copies import Place
from lanewise.hosts.hip.errors import require, require_device
from lanewise.hosts.hip.objects import Handle, Process, Thread
from lanewise.hosts.hip.table import C, Out, Record, call
from lanewise.hosts.runtime.races import Call, Races, Touch

_SWITCHES = "ReuseFollowEventDependencies", "ReuseAllowOpportunistic", "ReuseAllowInternalDependencies"
_THRESHOLD, _RESERVED, _USED = "AttrReleaseThreshold", "AttrReservedMemCurrent", "AttrUsedMemCurrent"
_HIGHS = {"AttrReservedMemHigh": _RESERVED, "AttrUsedMemHigh": _USED}


class Pool(Handle):
    noun = "memory pool"

    def __init__(self, process: Process, most: int = 0) -> None:
        super().__init__(process)
        self.most = most
        self.values = dict.fromkeys(_SWITCHES, 1) | dict.fromkeys((_THRESHOLD, _RESERVED, _USED, *_HIGHS), 0)

    def account(self, change: int) -> None:
        values = self.values
        values[_USED] += change
        values[_RESERVED] = max(values[_USED], min(values[_RESERVED], values[_THRESHOLD]))
        values.update({high: max(values[high], values[current]) for high, current in _HIGHS.items()})


class _Pools:
    default: Pool | None = None
    chosen = 0  # a handle


def _default_pool(process: Process) -> Pool:
    pools = process.part(_Pools)
    pools.default = pools.default or Pool(process)
    return pools.default


def _current_pool(process: Process) -> Pool:
    pool = process.objects.get(process.part(_Pools).chosen)
    return pool if isinstance(pool, Pool) else _default_pool(process)


class _Allocation(Work):
    """In a graph it happens at each launch, and the program may free the memory in between."""

    kind = "hipGraphNodeTypeMemAlloc"

    def __init__(self, block: Block) -> None:
        self._block = block

    def hold(self) -> None:
        self._block.keepers += 1

    def drop(self, process: Process) -> None:
        self._block.keepers -= 1
        if self._block.is_given_back:
            self._block.free()

    def again(self) -> Self:
        self._block.is_spoken_for = False
        self._block.enlist()
        return self

    def submit(self, thread: Thread, queue: Queue, after: After, call: Call) -> Command:
        def take(_: Thread) -> None:
            self._block.is_given_back = False

        (command := super().submit(thread, queue, after, call)).when_finished(thread, take)
        return command


class _Free(Work):
    """Each launch of a graph uses the same addresses, so they go only when no graph or command has this any longer."""

    kind = "hipGraphNodeTypeMemFree"

    def __init__(self, block: Block) -> None:
        self.block, self._holders = block, 0
        self._touches: Sequence[Touch] = ()

    def hold(self) -> None:
        self._holders += 1

    def drop(self, process: Process) -> None:
        self._holders -= 1
        if not self._holders:
            self.block.free()

    def again(self) -> Self:
        self.block.is_spoken_for = True
        return self

    def submit(self, thread: Thread, queue: Queue, after: After, call: Call) -> Command:
        self.hold()
        return super().submit(thread, queue, after, call)

    def start(self, thread: Thread) -> int:
        self._holders -= 1
        block, process = self.block, thread.process
        if process.races:
            touch = Place(block.start, block).touch(process, process.races, (block.size, 1, 1), writes=True)
            self._touches = [touch._replace(region=touch.region._replace(is_hosts=False))]  # There is nothing to watch.
        if not self._holders:
            block.free(thread)
        return 0

    def touches(self, process: Process, races: Races) -> Sequence[Touch]:
        return self._touches


@call("hipMallocFromPoolAsync")
def allocate_from(thread: Thread, pointer: Out, size: int, pool: Pool, stream: StreamHandle) -> None:
    pointer.set(0)
    fits = not pool.most or pool.values[_USED] + size <= pool.most
    require(fits, f"the pool holds at most {pool.most:,} bytes", "hipErrorOutOfMemory")
    if size:
        thread.hasten(lambda: size <= thread.process.memory.available)  # Frees may have been put off.
        block = allocate(thread, "device", size)
        pool.account(size)
        block.on_free = partial(pool.account, -size)
        pointer.set(block.address)
        stream.submit(thread, _Allocation(block))


def allocation_in_graph(thread: Thread, place: Out) -> Work:
    given = place.get()
    _require_valid(given.poolProps)
    require(given.bytesize, "the size is 0")
    block = allocate(thread, "device", given.bytesize)
    given.dptr = block.address
    place.set_record(given)
    return _Allocation(block)


@call("hipMallocAsync")
def allocate_in_order(thread: Thread, pointer: Out, size: int, stream: StreamHandle) -> None:
    allocate_from(thread, pointer, size, _current_pool(thread.process), stream)


def release(thread: Thread, address: int) -> _Free:
    block = block_starting_at(thread, address, "device")
    block.is_spoken_for = True  # It is not to be freed again, and has not leaked.
    return _Free(block)


@call("hipFreeAsync")
def free_in_order(thread: Thread, address: int, stream: StreamHandle) -> None:
    """The pool counts it as free at once, because what follows in the stream could have it."""
    work = release(thread, address)
    if not stream.capture:
        work.block.on_free()
        work.block.on_free = lambda: None
    stream.submit(thread, work)


@call("hipDeviceGetDefaultMemPool")
def default_pool(thread: Thread, pool: Out, device: int) -> None:
    require_device(device)
    pool.set(_default_pool(thread.process).handle)


@call("hipDeviceGetMemPool")
def current_pool(thread: Thread, pool: Out, device: int) -> None:
    require(device == 0, f"there is no device {device}")
    pool.set(_current_pool(thread.process).handle)


@call("hipDeviceSetMemPool")
def choose_pool(thread: Thread, device: int, pool: Pool) -> None:
    require(device == 0, f"there is no device {device}")
    thread.process.part(_Pools).chosen = pool.handle


def _require_here(location: Record) -> None:
    require(location.type == C.hipMemLocationTypeDevice and location.id == 0, "the location is not device 0")


def _require_valid(properties: Record) -> None:
    require(properties.allocType == C.hipMemAllocationTypePinned, "the type must be hipMemAllocationTypePinned")
    _require_here(properties.location)


@call("hipMemPoolCreate")
def create_pool(thread: Thread, pool: Out, properties: Record) -> None:
    _require_valid(properties)
    pool.set(Pool(thread.process, properties.maxSize).handle)


@call("hipMemPoolDestroy")
def destroy_pool(thread: Thread, pool: Pool) -> None:
    require(pool is not _default_pool(thread.process), "the default pool cannot be destroyed")
    pool.destroy(thread.process)


@call("hipMemPoolTrimTo")
def trim(thread: Thread, pool: Pool, kept: int) -> None:
    pool.values[_RESERVED] = max(pool.values[_USED], min(pool.values[_RESERVED], kept))


@call("hipMemPoolGetAttribute")
def pool_attribute(thread: Thread, pool: Pool, attribute: str, value: Out) -> None:
    name = attribute.removeprefix("hipMemPool")
    value.of_type("int" if name in _SWITCHES else "uint64_t").set(pool.values[name])


@call("hipMemPoolSetAttribute")
def set_pool_attribute(thread: Thread, pool: Pool, attribute: str, value: Out) -> None:
    name = attribute.removeprefix("hipMemPool")
    given = value.of_type("int" if name in _SWITCHES else "uint64_t").get()
    require(name not in (_RESERVED, _USED) and not (name in _HIGHS and given), f"{attribute} cannot be set to {given}")
    pool.values[name] = given


@call("hipMemPoolGetAccess")
def pool_access(thread: Thread, flags: Out, pool: Pool, location: Record) -> None:
    _require_here(location)
    flags.set(C.hipMemAccessFlagsProtReadWrite)


@call("hipMemPoolSetAccess")
def set_pool_access(thread: Thread, pool: Pool, accesses: Out, count: int) -> None:
    require(count <= 1, f"there is one device, and {count} are given", "hipErrorInvalidDevice")
    for access in accesses.items(count):
        require(access.location.type == C.hipMemLocationTypeDevice, "the location is no device")
        require_device(access.location.id)
        thread.process.column.name_of("hipMemAccessFlags", access.flags)
        is_whole = access.flags == C.hipMemAccessFlagsProtReadWrite
        require(is_whole, "a pool's own device always has full access to it", "hipErrorInvalidDevice")
