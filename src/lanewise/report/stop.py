"""Why a launch ended early, as text."""

from lanewise.report.words import printable
from lanewise.result import Stop


def stop_text(stop: Stop) -> str:
    place = f"{stop.file}:{stop.line}: " if stop.file else ""
    source = [f"    {printable(stop.source)}"] if stop.source else []
    return "\n".join([place + stop.message, *source, f"    {stop.instruction}"])
