"""Which nodes of a graph every way from its start to another must pass."""

from collections.abc import Mapping, Sequence
from typing import TypeVar

Node = TypeVar("Node")


def reverse_postorder(start: Node, successors: Mapping[Node, Sequence[Node]]) -> list[Node]:
    """The nodes that can be reached, each after those that dominate it."""
    order, seen, path = [], {start}, [(start, list(successors[start]))]
    while path:
        if not (rest := path[-1][1]):
            order.append(path.pop()[0])
        elif (following := rest.pop()) not in seen:
            seen.add(following)
            path.append((following, list(successors[following])))
    return order[::-1]


def immediate_dominators(start: Node, successors: Mapping[Node, Sequence[Node]]) -> dict[Node, Node]:
    """By Cooper, Harvey and Kennedy's method. The keys are in reverse postorder, and the start has itself."""
    order = reverse_postorder(start, successors)
    numbers = {node: number for number, node in enumerate(order)}
    edges = [(numbers[node], numbers[to]) for node in order for to in successors[node]]
    parents, before = {0: 0}, dict[int, int]()
    while parents != before:
        before = dict(parents)
        for source, target in edges:
            other = parents.get(target, source)
            while source != other:
                source, other = parents[max(source, other)], min(source, other)
            parents[target] = source
    return {node: order[parents[number]] for node, number in numbers.items()}
