"""Shrinks a case while it goes on failing, by steps that cannot bring in undefined behaviour."""

import re
from collections.abc import Callable, Iterator

from scripts.random_kernels.tree import Node, Type


def reduce(tree: Node, still_fails: Callable[[], bool]) -> None:
    """In place: statements first, since one that goes takes many expressions with it."""
    for simpler in (_fewer_statements, _smaller_expressions, _fewer_statements):
        _visit(tree, simpler, still_fails)


def _visit(node: Node, simpler: Callable[[Node], Iterator[list[Node]]], still_fails: Callable[[], bool]) -> None:
    def tried(children: list[Node]) -> bool:
        before, text, node.children = node.children, str(node), children
        if not (holds := str(node) != text and still_fails()):
            node.children = before
        return holds

    while any(map(tried, simpler(node))):
        pass
    for child in node.children:
        _visit(child, simpler, still_fails)


def _fewer_statements(node: Node) -> Iterator[list[Node]]:
    for place, child in reversed(list(enumerate(node.children))) if node.kind == "block" else ():
        # Outside its own loop, a jump could pass a barrier by.
        blocks = [
            inner for inner in child.children if inner.kind == "block" and not re.search("break|continue", str(inner))
        ]
        for instead in [[], *(inner.children for inner in blocks)]:
            yield [*node.children[:place], *instead, *node.children[place + 1 :]]


def _smaller_expressions(node: Node) -> Iterator[list[Node]]:
    for place, child in enumerate(node.children):
        if isinstance(child.kind, Type) and child.children:
            for instead in [Node(child.kind, f"(({child.kind})1)"), *_nearest(child, child.kind)]:
                yield [*node.children[:place], instead, *node.children[place + 1 :]]


def _nearest(node: Node, kind: Type) -> Iterator[Node]:
    for child in node.children:
        yield from [child] if child.kind == kind else _nearest(child, kind)
