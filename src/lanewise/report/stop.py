"""What went wrong in a launch, as text."""

from lanewise.report.words import printable
from lanewise.result import Finding, Result, Stop


def stop_text(problem: Stop | Finding) -> str:
    place = f"{problem.file}:{problem.line}: " if problem.file else ""
    source = [f"    {printable(problem.source)}"] if problem.source else []
    return "\n".join([place + problem.message, *source, f"    {problem.instruction}"])


def problems(result: Result) -> list[str]:
    """The findings that the launch survived, and then why it ended early."""
    texts = []
    for finding in result.findings:
        if result.stop is None or finding.message != result.stop.message:
            accesses = (
                "The access was" if finding.count == 1 else f"This line made {finding.count:,} such accesses. Each was"
            )
            texts.append(f"{stop_text(finding)}\n    {accesses} left out, with 0 for what it would have read.")
    return texts + ([stop_text(result.stop)] if result.stop else [])
