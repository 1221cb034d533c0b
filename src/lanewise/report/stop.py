"""What went wrong in a launch, as text."""

from lanewise.model.result import Finding, Result, Stop
from lanewise.report.phrases import printable


def stop_text(problem: Stop | Finding) -> str:
    place = f"{problem.file}:{problem.line}: " if problem.file else ""
    source = [f"    {printable(problem.source)}"] if problem.source else []
    instruction = [f"    {problem.instruction}"] if problem.instruction else []
    return "\n".join([place + problem.message, *source, *instruction])


def problem_text(problem: Stop | Finding) -> str:
    """A finding is one that the launch has survived."""
    if isinstance(problem, Stop):
        return stop_text(problem)
    accesses = "The access was" if problem.count == 1 else f"This line made {problem.count:,} such accesses. Each was"
    return f"{stop_text(problem)}\n    {accesses} left out, with 0 for what it would have read."


def problems(result: Result) -> list[str]:
    """The findings that the launch survived, and then why it ended early."""
    survived = [each for each in result.findings if result.stop is None or each.message != result.stop.message]
    return [*map(problem_text, survived), *([stop_text(result.stop)] if result.stop else [])]
