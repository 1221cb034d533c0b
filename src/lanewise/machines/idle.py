"""What a machine says of its networks to no effect. It is no error, as a setting may choose between two networks."""

from collections.abc import Iterator

from lanewise.machines.schema import Machine


def idle_network_warnings(machine: Machine) -> Iterator[str]:
    if not machine.has_own_hierarchy:
        return
    lowers = {name for cache in machine.caches.values() for name in cache.below}
    used = set()
    for section, tables in (("caches", machine.caches), ("memories", machine.memories)):
        for name, module in tables.items():
            if name in lowers:
                used.add(module.network)
            elif module.network:
                yield f"{section}.{name}.network has no effect: it is how the caches above reach {name}, and none does."
    for name in machine.networks:
        if name not in used:
            yield f'networks.{name} has no effect. Write network = "{name}" in the modules that are reached through it.'
