"""Native code around the handlers: starting a work-group, running a batch, and working through a launch."""

from lanewise.emulator.state import ERRAND, LAUNCH, ORDERED, SHAPE, SKIPPABLE, STEP, WORKER, Registers, Status
from lanewise.emulator.trace import BATCH_WORDS, FIRST_FAULT, ROOM_WORDS
from lanewise.emulator.wavefront import Wavefront
from lanewise.memory.host import CACHE_LINE
from lanewise.memory.layout import REGION
from lanewise.semantics.native.builder import Builder, Record, Variable
from lanewise.semantics.values import U32, U64, Bool, minimum, select

QUANTUM = 4096
"""Without timing, a wavefront gives way after this many instructions, so that one that spins cannot starve the rest."""

PAUSED, FINISHED, FAULTED = range(3)
"""What `run_groups` returns. A worker that is at work, or has not begun, counts as paused."""


class Loop(Builder):
    """The first argument is always a worker."""

    def __init__(self, name: str, arguments: int, registers: Registers, width: int) -> None:
        super().__init__(name, arguments, registers.lanes, width)
        self.registers = registers
        self.worker = Record(self, WORKER, self.arguments[0])
        self.launch = Record(self, LAUNCH, self.worker["launch"])

    def wavefront(self, number: U64) -> Wavefront:
        address = self.now(self.worker["wavefronts"] + number * self.launch["wavefront_bytes"])
        return Wavefront(self, self.registers, address)

    def start(self, first_wavefront: U64, group: U64) -> U64:
        """Returns how many wavefronts the work-group has."""
        launch, rest, shape_number, ids = self.launch, group, U64(0), []
        for dimension in range(3):
            groups = launch.element("groups", dimension, U64)
            ids.append(self.now(rest - rest // groups * groups))
            shape_number = shape_number | U64(ids[-1] == groups - 1) << dimension
            rest = rest // groups
        shape = Record(self, SHAPE, self.now(launch.address_of("shapes") + shape_number * SHAPE.itemsize))
        count, preset = shape["wavefronts"], launch["preset_bytes"]

        first = self.wavefront(first_wavefront)
        with self.when(first["launch"] == 0):
            self._furnish(first_wavefront)
        local = first.part("local")
        self.clear(local["host"], local["size"])
        with self.count(count) as number:
            wavefront = self.wavefront(first_wavefront + number)
            registers = wavefront.scalar_address(U32(0))
            self.copy(registers, shape["registers"] + number * preset, preset)
            self.clear(registers + preset, launch["wavefront_bytes"] - self.registers.scalars - preset)
            with self.when(launch["preloaded_bytes"] != 0):
                self.copy(wavefront.address + launch["preloaded_at"], launch["preloaded"], launch["preloaded_bytes"])
            private = wavefront.part("private")
            self.clear(private["host"], private["size"])
            for dimension, group_id in enumerate(ids):
                place = launch.element("group_id_registers", dimension, U64)
                with self.when(place != 0):
                    self.store(wavefront.address + place, U32(group_id))
            place = launch["group_id_vector"]
            with self.when(place != 0), self.lane_loop():
                self.store_lanes(wavefront.address + place, U32(ids[0]))
            wavefront["step"] = self.worker["steps"] + launch["entry"]
            wavefront["status"] = Status.READY
            wavefront["attention"] = ORDERED
            wavefront["clock"] = wavefront["barriers"] = 0
            wavefront["group"] = group
            wavefront.expand_mask()
        with self.count(launch["group_wavefronts"] - count) as absent:
            self.wavefront(first_wavefront + count + absent)["status"] = Status.ENDED
        return count

    def _furnish(self, first_wavefront: U64) -> None:
        """Gives a slot's wavefronts what they keep from one work-group to the next."""
        worker, launch = self.worker, self.launch
        local_bytes = worker.part("local")["size"] + (CACHE_LINE - 1) & -CACHE_LINE
        with self.count(launch["group_wavefronts"]) as place:
            wavefront = self.wavefront(first_wavefront + place)
            wavefront["launch"], wavefront["first_item"] = launch.address, place * launch["wavefront_size"]
            wavefront["private_skew"] = (first_wavefront + place) * worker.part("private")["size"]
            for memory in ("local", "private"):
                self.copy(wavefront.address_of(memory), worker.address_of(memory), U64(REGION.itemsize))
            wavefront.part("local")["host"] += first_wavefront // launch["group_wavefronts"] * local_bytes
            wavefront.part("private")["host"] += wavefront["private_skew"]

    def batch(self, wavefront: Wavefront, most: U64, trace_end: U64 | None = None) -> U64:
        """Returns how many instructions it ran."""
        current, done = Variable(self, wavefront["step"]), Variable(self, U64(0))
        with self.loop() as end_batch, self.block() as next_step:
            step = Record(self, STEP, current.get())
            end_batch(done.get() >= most)
            flags = step["flags"] & wavefront["attention"]
            with self.when(flags != 0):
                with self.when(flags & SKIPPABLE != 0):
                    current.set(step.address + STEP.itemsize)
                    next_step(Bool(True))
                end_batch(done.get() != 0)
            if trace_end is not None:
                end_batch(wavefront["trace"] + step["trace_bytes"] >= trace_end)
                record = wavefront["trace"]
                wavefront.write_trace(step["index"], wavefront.mask())
            step["executed"] += 1
            step["lanes"] += wavefront["active_lanes"]
            done.set(done.get() + 1)
            following = self.call_address(step["handler"], wavefront.address, step.address)
            with self.when(following == 0):
                faulted = wavefront["status"] >= FIRST_FAULT
                current.set(select(faulted, step.address, wavefront["step"]))
                if trace_end is not None:  # an instruction that faults stays pending
                    wavefront["trace"] = select(faulted, record, wavefront["trace"])
                end_batch(Bool(True))
            current.set(following)
        wavefront["step"] = current.get()
        return done.get()


def start_group(name: str, registers: Registers, width: int) -> str:
    """(worker, first wavefront, group) -> wavefronts"""
    code = Loop(name, 3, registers, width)
    return code.finish(code.start(code.arguments[1], code.arguments[2]))


def advance(name: str, registers: Registers, width: int) -> str:
    """(worker, wavefront, cycle) -> its status"""
    code = Loop(name, 3, registers, width)
    _, number, cycle = code.arguments
    wavefront = code.wavefront(number)
    trace = code.now(code.worker["traces"] + number * (8 * BATCH_WORDS))
    wavefront["trace"], wavefront["clock"], wavefront["status"] = trace, cycle, Status.READY
    done = code.batch(wavefront, code.worker["limit"], trace + 8 * ROOM_WORDS)
    wavefront["traced"] += done
    wavefront.write_trace(~Record(code, STEP, wavefront["step"])["index"])
    return code.finish(wavefront["status"])


def fast_forward(name: str, registers: Registers, width: int, kind: type[Loop] = Loop) -> str:
    """(worker, a work-group's first wavefront, span) -> the span that it used, which is less only if it has ended.

    The wavefronts keep pace, without a trace. A span counts instructions as if none of them had ended yet.
    After a fault it returns the complement of the wavefront's number.
    """
    code = kind(name, 3, registers, width)
    _, first, span = code.arguments
    count, used = code.now(code.launch["group_wavefronts"]), Variable(code, U64(0))
    with code.loop() as finish:
        ready, live, done, longest, ended = (Variable(code, U64(0)) for _ in range(5))
        with code.count(count) as place:
            status = code.wavefront(first + place)["status"]
            ready.set(ready.get() + U64(status == Status.READY))
            live.set(live.get() + U64(status != Status.ENDED))
        finish((live.get() == 0) | (used.get() >= span))
        goes_on = code.now(select(ready.get() == 0, U64(Status.AT_BARRIER), U64(Status.READY)))
        share = code.now(minimum((span - used.get() - 1) // count + 1, QUANTUM))
        with code.count(count) as place:
            wavefront = code.wavefront(first + place)
            with code.when(wavefront["status"] == goes_on):
                wavefront["status"], wavefront["trace"] = Status.READY, 0
                ran = code.now(code.batch(wavefront, share))
                code.worker["executed"] += ran
                wavefront["clock"] += ran
                with code.when(wavefront["status"] >= FIRST_FAULT):
                    code.leave(~(first + place))
                done.set(done.get() + ran)
                longest.set(select(ran > longest.get(), ran, longest.get()))
                ended.set(ended.get() + U64(wavefront["status"] == Status.ENDED))
        used.set(used.get() + select(ended.get() == 0, done.get() * count // live.get(), longest.get() * count))
    return code.finish(minimum(used.get(), span))


def pass_groups(name: str, registers: Registers, width: int) -> str:
    """(worker, an ERRAND, how many) -> how many it started, or what `fast_forward` returned for a fault.

    It runs them one after another, and stops after one that has not ended within the span.
    """
    code = Loop(name, 3, registers, width)
    worker, address, count = code.arguments
    errand = Record(code, ERRAND, address)
    with code.count(count) as number:
        place = code.now(errand["groups"] + number * 8)
        code.now(code.call_address(errand["start_group"], worker, errand["first_wavefront"], code.load(U64, place)))
        used = code.now(code.call_address(errand["fast_forward"], worker, errand["first_wavefront"], errand["span"]))
        code.store(place, used)
        with code.when(used >= errand["span"]):
            code.leave(select(used == errand["span"], number + 1, used))
    return code.finish(count)


def run_groups(name: str, registers: Registers, width: int) -> str:
    """(worker) -> FINISHED, PAUSED or FAULTED. The wavefronts of one work-group take turns; then the next starts."""
    code = Loop(name, 1, registers, width)
    worker = code.worker
    with code.loop():
        with code.when(worker["running"] == 0):
            _take_group(code)
        wavefront = code.wavefront(worker["turn"])
        with code.when(wavefront["status"] == Status.READY):
            # A pause never cuts a batch short, or the order of atomics would depend on the host's speed.
            with code.when(worker["executed"] >= minimum(worker["pause_at"], worker["limit"])):
                code.leave(PAUSED)
            done = code.batch(wavefront, minimum(worker["limit"] - worker["executed"], QUANTUM))
            worker["executed"] += done
            wavefront["clock"] += done
            status = wavefront["status"]
            with code.when(status >= FIRST_FAULT):
                _end_with(code, FAULTED)
            worker["running"] -= U64(status == Status.ENDED)
            worker["waiting"] += U64(status == Status.AT_BARRIER)
            worker["finished_groups"] += U64(worker["running"] == 0)
            with code.when((worker["waiting"] == worker["running"]) & (worker["running"] != 0)):
                _release_barrier(code)
        worker["turn"] = select(worker["turn"] + 1 == worker["resident"], 0, worker["turn"] + 1)
    return code.finish(FINISHED)


def _end_with(code: Loop, outcome: int) -> None:
    code.worker["outcome"] = outcome
    code.leave(outcome)


def _take_group(code: Loop) -> None:
    """Long claims keep threads out of each other's cache lines. They shrink, so that all end together."""
    worker, launch = code.worker, code.launch
    with code.when(worker["group"] == worker["last_group"]):
        rest = launch["group_count"] - minimum(launch["next_group"], launch["group_count"])
        claim = code.now(rest // launch["shares"] + 1)
        first = code.fetch_and_add(launch.address_of("next_group"), claim)
        with code.when(first >= launch["group_count"]):
            _end_with(code, FINISHED)
        worker["group"], worker["last_group"] = first, minimum(first + claim, launch["group_count"])
    count = code.start(U64(0), worker["group"])
    worker["resident"], worker["running"], worker["turn"] = count, count, 0
    worker["group"] += 1


def _release_barrier(code: Loop) -> None:
    code.worker["waiting"] = 0
    with code.count(code.worker["resident"]) as number:
        wavefront = code.wavefront(number)
        wavefront["status"] = select(wavefront["status"] == Status.AT_BARRIER, Status.READY, wavefront["status"])
