"""What each result of an instruction is made from, as its effects say."""

from collections.abc import Iterable
from typing import NamedTuple

from lanewise.semantics.native.expressions import nodes_of
from lanewise.semantics.architecture import Architecture, Operation
from lanewise.semantics.effects import ACTIVE, ALWAYS, Access, Branch, Jump, SetScalar, SetSkipping, SetVector, Space, Stop
from lanewise.semantics.values import Value


class Sources(NamedTuple):
    scalars: int  # a bit for each register
    vectors: tuple[int, ...]  # of which a lane reads its own part
    whole_vectors: tuple[int, ...]
    loads: int  # a bit for each of the instruction's accesses
    clock: bool


class ScalarWrite(NamedTuple):
    registers: int  # a bit for each that it may write
    is_certain: bool
    sources: Sources


class VectorWrite(NamedTuple):
    register: int
    is_masked: bool  # It replaces just the active lanes. Otherwise any lane may change, or stay.
    sources: Sources


class Transfer(NamedTuple):
    access: Access
    address: Sources
    data: Sources


class Flow(NamedTuple):
    control: Sources  # of where the wavefront goes next
    scalar_writes: list[ScalarWrite]
    vector_writes: list[VectorWrite]
    transfers: list[Transfer]  # one for each access, in order


class FlowReader:
    """A register whose number is only known as the kernel runs may be any of its kind."""

    def __init__(self, architecture: Architecture, vector_registers: int, operation: Operation) -> None:
        self._every_scalar, self._every_vector = (1 << architecture.SCALAR_REGISTERS) - 1, range(vector_registers)
        self._mask = 3 << architecture.MASK_REGISTER
        self._operands, self._effects = operation.operands, operation.effects()
        self._accesses = [effect for effect in self._effects if isinstance(effect, Access)]

    def flow(self) -> Flow:
        control: list[Value] = []
        scalar_writes, vector_writes = [], []
        for effect in self._effects:
            match effect:
                case Branch(value) | SetSkipping(value) | Stop(_, value) | Jump(value):
                    control.append(value)
                case SetScalar(register, value):
                    is_certain, sources = self._number(register) is not None, self._sources([register, value])
                    scalar_writes.append(ScalarWrite(self._scalars(register, value.bits), is_certain, sources))
                case SetVector(register, value, lanes):
                    is_masked = self._number(register) is not None and _is_mask(lanes)
                    sources = self._sources([register, value, lanes])
                    vector_writes += [VectorWrite(each, is_masked, sources) for each in self._vectors(register)]
        transfers = [
            # What is only put into the trace decides nothing.
            Transfer(each, self._sources([each.low, each.high, each.enabled] * moves), self._sources(each.data))
            for each in self._accesses
            for moves in [each.space is not Space.NOWHERE]
        ]
        steering = self._sources(control)
        return Flow(steering._replace(scalars=steering.scalars | self._mask), scalar_writes, vector_writes, transfers)

    def _sources(self, values: Iterable[Value]) -> Sources:
        scalars, loads, clock, vectors, whole = 0, 0, False, set[int](), set[int]()
        for node in nodes_of(values):
            match node.operation:
                case "scalar":
                    scalars |= self._scalars(node.operands[0], node.bits)
                case "vector":
                    vectors.update(self._vectors(node.operands[0]))
                case "one_lane":
                    whole.update(self._vectors(node.operands[0]))
                case "loaded":
                    loads |= 1 << self._accesses.index(node.detail[0])
                case "clock":
                    clock = True
        return Sources(scalars, tuple(vectors), tuple(whole), loads, clock)

    def _scalars(self, register: Value, bits: int) -> int:
        number = self._number(register)
        return self._every_scalar if number is None else (3 if bits == 64 else 1) << number

    def _vectors(self, register: Value) -> Iterable[int]:
        number = self._number(register)
        return self._every_vector if number is None else [number]

    def _number(self, register: Value) -> int | None:
        match register.operation:
            case "constant":
                return int(register.detail)
            case "register":
                return self._operands[int(register.detail)][0]
            case "select" if register.operands[0] is ALWAYS:
                return self._number(register.operands[1])
            case "add":
                first, second = map(self._number, register.operands)
                return None if first is None or second is None else first + second
        return None


def _is_mask(lanes: Value) -> bool:
    return lanes is ACTIVE or (lanes.operation == "and" and lanes.operands[0] is ACTIVE and lanes.operands[1] is ALWAYS)
