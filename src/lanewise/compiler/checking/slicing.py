"""Cuts a module down to one kernel before LLVM sees it, since templates may have given it hundreds."""

from functools import lru_cache

from lanewise.compiler.checking.inlining import reachable
from lanewise.compiler.function_pointers import addresses_taken
from lanewise.compiler.ir import Module, Node
from lanewise.compiler.ir.module import nodes_in
from lanewise.compiler.ir.tokens import references


class _Slicer:
    def __init__(self, content: bytes) -> None:
        self._module = module = Module(content.decode(errors="replace"))
        self._mentions = {each.name: references(str(each)) for each in module.functions.values()}
        # Functions get their numbers from all that take an address.
        self._roots = [name for each in module.globals.values() for name in each.references]
        self._roots += (each.name for each in module.definitions if addresses_taken(each.body, module))

    def text(self, kernel: str) -> str:
        module = self._module
        own = [each.name for each in module.definitions if each.symbol == kernel]
        needed = reachable([*own, *self._roots], lambda name: self._mentions.get(name, ()))
        kept = [
            str(each)
            for each in module.statements
            if (each.name in needed if each.name in self._mentions else not _is_numbered(each))
        ]
        nodes = reachable(nodes_in("\n".join(kept)), lambda name: nodes_in(str(module.nodes.get(name, ""))))
        return "\n".join([*kept, *(each.text for name, each in module.nodes.items() if name in nodes)])


def _is_numbered(statement: object) -> bool:
    return isinstance(statement, Node) and statement.name[1:].isdecimal()


_slicer = lru_cache(maxsize=1)(_Slicer)


def only_kernel(content: bytes, kernel: str) -> bytes:
    """The content is IR as LLVM prints it."""
    return _slicer(content).text(kernel).encode()
