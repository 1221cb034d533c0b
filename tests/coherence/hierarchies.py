"""Random hierarchies, so cramped that the protocol's races are common."""

from lanewise.machines.loading import machine_from_table

LINE_SIZES = (32, 64, 128)
PAGE_BYTES = 4096


def random_machine(random):
    return machine_from_table(random_table(random), "random")


def random_table(random, with_cpu=False):
    """Up to three levels. The first has two kinds of cache, and a core may enter further down."""
    choose = random.choice
    protocols = choose([["moesi"], ["nmoesi"], ["nmoesi"], ["moesi", "nmoesi"]])
    lower_levels = ["l2", "l3"][: random.randint(0, 2)]
    line_sizes = sorted(choose(LINE_SIZES) for _ in range(len(lower_levels) + 3))
    if random.random() < 0.4:
        line_sizes = [line_sizes[0]] * len(line_sizes)
    networks = {}

    def module(name, line_bytes, is_first_level=False):
        table = {
            "line_bytes": line_bytes,
            "banks": choose([1, 1, 1, 2] if is_first_level else [1, 2, 3]),
            "interleave_bytes": line_bytes * choose([1, 2, 3]),
            "ports": choose([1, 2]),
            "directory_latency": choose([0, 1, 5]),
            "peer_transfers": random.random() < 0.8,
        }
        if not is_first_level and random.random() < 0.8:
            table["network"] = choose([*networks, name, name])
            networks.setdefault(table["network"], _network(random))
        return table

    def cache(name, line_bytes, shared_by, below, is_first_level=False):
        ways = choose([1, 2, 4])
        return module(name, line_bytes, is_first_level) | {
            "size_bytes": line_bytes * ways * choose([1, 2, 3]),
            "ways": ways,
            "latency": choose([1, 2, 9]),
            "mshrs": choose([1, 2, 8]),
            "replacement": choose(["lru", "fifo", "random"]),
            "prefetcher": choose(["none", "none", "stride"]),
            "protocol": choose(protocols),
            "shared_by": shared_by,
            "below": below,
        }

    memory = module("main", line_sizes[-1]) | {
        "directory_lines": choose([0, 0, 2, 8]),
        "directory_ways": 2,
        "dram": {"standard": choose(["fixed", "gddr5"]), "channels": choose([1, 2]), "latency_ns": choose([0, 30])},
    }
    memories = {"main": memory}
    if random.random() < 0.3:
        memories = {"low": memory | {"last_address": PAGE_BYTES - 1}, "high": memory | {"first_address": PAGE_BYTES}}
    below, caches = list(memories), {}
    for level, name in reversed(list(enumerate(lower_levels))):
        caches[name] = cache(name, line_sizes[2 + level], choose([[2, 4, 0], [4, 0]][level]), below)
        if "l3" in caches and caches[name]["shared_by"] == 0:
            caches["l3"]["shared_by"] = 0
        below = [name]
    caches["vector"] = cache("vector", line_sizes[0], 1, below, is_first_level=True)
    caches["scalar"] = cache("scalar", line_sizes[1], choose([1, 2]), below, is_first_level=True)
    if random.random() < 0.15:
        caches["scalar"]["protocol"] = "write_through"
    units = choose([2, 4, 6])
    entries = {"gpu": {"data": "vector", "scalar": "scalar"}}
    if random.random() < 0.3:
        entries["gpu"]["count"] = units
        entries["low"] = {"first": units, "data": choose([*lower_levels, *(["main"] * ("main" in memories)), "vector"])}
        units += 1
    if with_cpu:
        caches["host"] = cache("host", line_sizes[0], 1, below, is_first_level=True) | {"protocol": "moesi"}
        entries["cpu"] = {"device": "cpu", "data": "host", "instructions": "host"}
    tables = {"entries": entries, "caches": caches, "memories": memories, "networks": networks}
    return {"gpu.compute_units": units, "memory.header_bytes": 8, **tables}


def _network(random):
    topology = random.choice(["crossbar", "crossbar", "ideal", "ring", "mesh", "torus"])
    return {"topology": topology, "latency": random.choice([1, 3, 12]), "bytes_per_cycle": random.choice([8, 32, 256])}
