"""The memory systems that Multi2Sim gives a GPU or a CPU when no file does, under its names."""

from lanewise.compat.m2s.ini import IniFile, to_ini

_BANKS = 6
_UNITS_PER_SCALAR_CACHE = 4


def _network(bandwidth: int) -> dict[str, object]:
    buffers = dict.fromkeys(("DefaultInputBufferSize", "DefaultOutputBufferSize"), 2 * bandwidth)
    return {**buffers, "DefaultBandwidth": bandwidth}


def default_gpu_hierarchy(compute_units: int) -> IniFile:
    sections: dict[str, dict[str, object]] = {
        "CacheGeometry si-geo-l1": {"Sets": 64, "Assoc": 4, "BlockSize": 64, "Latency": 1},
        "CacheGeometry si-geo-l2": {"Sets": 128, "Assoc": 16, "BlockSize": 64, "Latency": 10},
        "Network si-net-l1-l2": _network(264),
    }
    banks = " ".join(f"si-l2-{bank}" for bank in range(_BANKS))
    first_level = {"Type": "Cache", "Geometry": "si-geo-l1", "LowNetwork": "si-net-l1-l2", "LowModules": banks}
    for unit in range(compute_units):
        vector, scalar = f"si-vector-l1-{unit}", f"si-scalar-l1-{unit // _UNITS_PER_SCALAR_CACHE}"
        sections[f"Module {scalar}"] = sections[f"Module {vector}"] = {**first_level}
        entry = {"Arch": "SouthernIslands", "ComputeUnit": unit, "DataModule": vector, "ConstantDataModule": scalar}
        sections[f"Entry si-cu-{unit}"] = entry
    for bank in range(_BANKS):
        share, between = f"ADDR DIV 64 MOD {_BANKS} EQ {bank}", f"si-net-l2-{bank}-gm-{bank}"
        sections[f"Network {between}"] = _network(264)
        sections[f"Module si-l2-{bank}"] = {
            **{"Type": "Cache", "Geometry": "si-geo-l2", "AddressRange": share, "HighNetwork": "si-net-l1-l2"},
            **{"LowNetwork": between, "LowModules": f"si-gm-{bank}"},
        }
        sections[f"Module si-gm-{bank}"] = {
            **{"Type": "MainMemory", "BlockSize": 64, "Latency": 100, "AddressRange": share, "HighNetwork": between}
        }
    return IniFile("Multi2Sim's default hierarchy", to_ini(sections))


def default_cpu_hierarchy(cores: int) -> IniFile:
    sections: dict[str, dict[str, object]] = {
        "CacheGeometry x86-geo-l1": {"Sets": 16, "Assoc": 2, "BlockSize": 64, "Latency": 1},
        "CacheGeometry x86-geo-l2": {"Sets": 64, "Assoc": 4, "BlockSize": 64, "Latency": 10},
        "Network x86-net-l1-l2": _network(72),
        "Network x86-net-l2-mm": _network(264),
    }
    for core in range(cores):
        sections[f"Module x86-l1-{core}"] = {
            **{"Type": "Cache", "Geometry": "x86-geo-l1", "LowNetwork": "x86-net-l1-l2", "LowModules": "x86-l2"}
        }
        sections[f"Entry x86-core-{core}"] = {"Arch": "x86", "Core": core, "Thread": 0, "Module": f"x86-l1-{core}"}
    sections["Module x86-l2"] = {
        **{"Type": "Cache", "Geometry": "x86-geo-l2", "HighNetwork": "x86-net-l1-l2"},
        **{"LowNetwork": "x86-net-l2-mm", "LowModules": "x86-mm"},
    }
    sections["Module x86-mm"] = {"Type": "MainMemory", "BlockSize": 64, "Latency": 100, "HighNetwork": "x86-net-l2-mm"}
    return IniFile("Multi2Sim's default hierarchy", to_ini(sections))
