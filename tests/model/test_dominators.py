from random import Random

import pytest

from lanewise.model.dominators import immediate_dominators


@pytest.mark.parametrize("seed", range(50))
def test_dominators_agree_with_their_definition(seed):
    random, nodes = Random(seed), range(12)
    successors = {node: random.sample(nodes, random.randint(1, 3)) for node in nodes}

    def reached(without=None):
        found = {0} - {without}
        for _ in nodes:
            found |= {each for node in found for each in successors[node]} - {without}
        return found

    every = {node: {other for other in nodes if other != node and node not in reached(other)} for node in reached()}
    found = immediate_dominators(0, successors)
    assert found.keys() == every.keys()
    assert all(every[node] == {found[node], *every[found[node]]} for node in every if node)
