"""The memory system that Multi2Sim gives a GPU when no file does, under its names."""

from lanewise.compat.m2s.ini import IniFile, to_ini

_BANKS = 6
_UNITS_PER_SCALAR_CACHE = 4


def default_hierarchy(compute_units: int) -> IniFile:
    network = {"DefaultInputBufferSize": 528, "DefaultOutputBufferSize": 528, "DefaultBandwidth": 264}
    sections: dict[str, dict[str, object]] = {
        "CacheGeometry si-geo-l1": {"Sets": 64, "Assoc": 4, "BlockSize": 64, "Latency": 1},
        "CacheGeometry si-geo-l2": {"Sets": 128, "Assoc": 16, "BlockSize": 64, "Latency": 10},
        "Network si-net-l1-l2": {**network},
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
        sections[f"Network {between}"] = {**network}
        sections[f"Module si-l2-{bank}"] = {
            **{"Type": "Cache", "Geometry": "si-geo-l2", "AddressRange": share, "HighNetwork": "si-net-l1-l2"},
            **{"LowNetwork": between, "LowModules": f"si-gm-{bank}"},
        }
        sections[f"Module si-gm-{bank}"] = {
            **{"Type": "MainMemory", "BlockSize": 64, "Latency": 100, "AddressRange": share, "HighNetwork": between}
        }
    return IniFile("Multi2Sim's default hierarchy", to_ini(sections))
