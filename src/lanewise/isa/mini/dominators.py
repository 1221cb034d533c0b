"""Immediate post-dominators: for each instruction, the first one that every way from it to an exit must pass."""

from collections.abc import Sequence


def immediate_post_dominators(successors: Sequence[Sequence[int]]) -> dict[int, int]:
    """Node `len(successors)` is the exit. Nodes that cannot reach it are left out.

    This is the iteration of Cooper, Harvey and Kennedy, on the reversed graph.
    """
    end = len(successors)
    order = _towards_the_exit(successors)
    rank = {node: place for place, node in enumerate(order)}
    found = {end: end}

    def meet(one: int, other: int) -> int:
        while one != other:
            if rank[one] < rank[other]:
                one = found[one]
            else:
                other = found[other]
        return one

    changed = True
    while changed:
        changed = False
        for node in reversed(order[:-1]):
            first, *others = (each for each in successors[node] if each in found)
            for other in others:
                first = meet(first, other)
            changed |= found.get(node) != first
            found[node] = first
    return found


def _towards_the_exit(successors: Sequence[Sequence[int]]) -> list[int]:
    """The postorder of a search backwards from the exit."""
    end = len(successors)
    predecessors: list[list[int]] = [[] for _ in range(end + 1)]
    for node, following in enumerate(successors):
        for each in following:
            predecessors[each].append(node)
    order, seen, path = [], {end}, [end]
    while path:
        if not predecessors[path[-1]]:
            order.append(path.pop())
        elif (node := predecessors[path[-1]].pop()) not in seen:
            seen.add(node)
            path.append(node)
    return order
