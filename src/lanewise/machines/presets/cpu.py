"""The CPU of every preset: four cores in the manner of a desktop x86 of the 2010s. It is no one product."""

from lanewise.machines.rules import KIB, MIB

_UNITS = {  # count, latency, interval
    "int_add": (4, 1, 1),
    "int_multiply": (1, 3, 1),
    "int_divide": (1, 20, 10),
    "address": (2, 1, 1),
    "logic": (4, 1, 1),
    "x87_simple": (2, 1, 1),
    "x87_add": (1, 3, 1),
    "x87_compare": (1, 3, 1),
    "x87_multiply": (1, 5, 1),
    "x87_divide": (1, 15, 8),
    "x87_complex": (1, 60, 40),
    "xmm_int_add": (2, 1, 1),
    "xmm_int_multiply": (1, 5, 1),
    "xmm_int_divide": (1, 14, 11),
    "xmm_logic": (3, 1, 1),
    "xmm_add": (2, 3, 1),
    "xmm_compare": (2, 3, 1),
    "xmm_multiply": (2, 4, 1),
    "xmm_divide": (1, 13, 5),
    "xmm_convert": (1, 4, 1),
    "xmm_complex": (1, 18, 8),
}

_LEVELS: dict[str, tuple[int | str, ...]] = {
    "l1i": (32 * KIB, 8, 1, 1, 8, "lru", "none", 2),
    "l1d": (32 * KIB, 8, 4, 2, 16, "lru", "none", 2),
    "l2": (512 * KIB, 8, 12, 1, 32, "lru", "stride", 4),
    "l3": (8 * MIB, 16, 40, 2, 128, "lru", "none", 2),
}
_LEVEL_FIELDS = ("size_bytes", "ways", "latency", "ports", "mshrs", "replacement", "prefetcher", "prefetch_degree")

_SECTIONS: dict[str, dict[str, int | float | str]] = {
    "cpu": {
        "cores": 4,
        "threads": 1,
        "clock_mhz": 3000.0,
        "multithreading": "simultaneous",
        "thread_quantum": 1000,
        "thread_switch_penalty": 0,
        "context_quantum": 100_000,
    },
    "cpu.pipeline": {
        "fetch_bytes": 32,
        "decode_width": 4,
        "dispatch_width": 4,
        "issue_width": 6,
        "commit_width": 4,
        "load_ports": 2,
        "store_ports": 1,
        "forward_latency": 4,
        "recover_at": "writeback",
        "recover_penalty": 10,
        "system_call_cycles": 200,
        "pause_cycles": 40,
        "prefetch_hints": True,
        "prefetch_history": 10,
        **dict.fromkeys(("fetch_kind", "dispatch_kind", "issue_kind", "commit_kind"), "usual"),
    },
    "cpu.queues": {
        "fetch_bytes": 64,
        "uops": 32,
        "reorder_buffer": 128,
        "instruction_queue": 48,
        "load_store_queue": 64,
        "integer_registers": 128,
        "x87_registers": 64,
        "xmm_registers": 128,
        "reorder_buffer_kind": "private",
        "instruction_queue_kind": "private",
        "load_store_queue_kind": "private",
        "registers_kind": "private",
    },
    "cpu.trace_cache": {"present": False, "sets": 64, "ways": 4, "trace_uops": 16, "branches": 3, "queue_uops": 32},
    "cpu.branches": {
        "predictor": "combined",
        "btb_sets": 1024,
        "btb_ways": 4,
        "return_stack": 32,
        "bimodal_counters": 4096,
        "choice_counters": 4096,
        "histories": 1,
        "history_bits": 10,
        "pattern_tables": 64,
    },
    **{
        f"cpu.units.{name}": {"count": count, "latency": latency, "interval": interval}
        for name, (count, latency, interval) in _UNITS.items()
    },
    "cpu.memory": {"line_bytes": 64},
    **{f"cpu.memory.{name}": dict(zip(_LEVEL_FIELDS, row, strict=True)) for name, row in _LEVELS.items()},
    "cpu.memory.dram": {
        "channels": 2,
        "gigabytes_per_second": 25.6,
        "latency_ns": 50.0,
        "standard": "ddr3",
        "banks": 0,
        "row_bytes": 0,
        "queue_entries": 32,
        "overtakes": 64,
    },
}

DESKTOP_CPU = {f"{section}.{key}": value for section, values in _SECTIONS.items() for key, value in values.items()}
