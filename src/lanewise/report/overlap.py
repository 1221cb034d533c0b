"""How a program's code, its transfers and its kernels overlap, as text."""

from collections.abc import Mapping

from lanewise.report.phrases import percent, scaled, table

_NAMES = {"host": "host code", "transfers": "transfers", "kernels": "kernels"}


def overlap_sentence(seconds: Mapping[str, float]) -> str:
    total = sum(seconds.values())
    shares = {
        name: percent(sum(time for active, time in seconds.items() if key in active.split("+")), total)
        for key, name in _NAMES.items()
    }
    together = sum(time for active, time in seconds.items() if "+" in active)
    if any("host" in active for active in seconds):
        first, none = f"host code ran for {shares['host code']}, transfers", "None overlapped another."
    else:
        first, none = "transfers ran", "No transfer overlapped a kernel."
    return f"Of {scaled(total, 's')}, {first} for {shares['transfers']} and kernels for {shares['kernels']}. " + (
        f"They overlapped for {percent(together, total)}." if together else none
    )


def overlap_report(seconds: Mapping[str, float]) -> str:
    total = sum(seconds.values())
    rows = [(spelled(active), scaled(time, "s"), percent(time, total)) for active, time in seconds.items()]
    return "\n".join([overlap_sentence(seconds), *table(rows, "<>>")])


def spelled(active: str) -> str:
    if active == "idle":
        return "nothing"
    *others, last = (_NAMES[key] for key in active.split("+"))
    return f"{', '.join(others)} and {last}" if others else f"only {last}"
