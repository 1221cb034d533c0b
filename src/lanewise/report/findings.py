"""The report of `check`."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice

from lanewise.gpus import words_of
from lanewise.gpus.vocabulary import Vocabulary
from lanewise.model.findings import Actor, CheckFinding, Frame
from lanewise.model.launch import Item
from lanewise.model.result import Result
from lanewise.report.phrases import counted, printable, table
from lanewise.report.review import Review
from lanewise.report.stop import stop_text

FINDINGS_SHOWN = 50
_SIZE_IS_SAID = ("outside", "read-write", "write-write")  # by the message
_ACTIONS = {"atomic": "atomic access", "copy": "async copy", "arithmetic": "operation", "collective": "call"}


def _place(where: Frame | CheckFinding) -> str:
    return f"{where.file}:{where.line}" if where.file else "(no line)"


def role(finding: CheckFinding, position: int) -> str:
    """What one of its actors did, and who it is."""
    actor = finding.actors[position]
    action = _ACTIONS.get(actor.action, actor.action)
    if position:
        action = f"{'earlier' if finding.kind == 'data-race' else 'other'} {action}"
    return f"{action.capitalize()} by {_who(actor, words_of(finding.family, finding.dialect))}"


def call_role(finding: CheckFinding, position: int) -> str:
    """What one of its API calls did."""
    call = finding.calls[position]
    action = f"earlier {call.action}" if position else call.action
    doer = f"{'of' if call.action == 'call' else 'by'} {call.function}"
    words = [action.capitalize(), doer, call.kernel and f"of kernel {call.kernel}", call.detail]
    return " ".join(filter(None, words))


def _who(actor: Actor, words: Vocabulary) -> str:
    if actor.global_id is None or actor.local_id is None:
        return words.group_name(actor.group_id)
    return words.item_in_group(Item(actor.global_id, actor.local_id, actor.group_id))


def _stack(frames: Sequence[Frame]) -> list[str]:
    rows = [("", _place(frame), f"in {frame.function}", printable(frame.source)) for frame in frames]
    return table(rows, "<<<<") if rows else []


def _details(finding: CheckFinding) -> Iterator[str]:
    if (memory := finding.location) and memory.name and finding.cause not in _SIZE_IS_SAID and finding.kind != "image":
        has = "had" if finding.cause == "released" else "has"
        space = words_of(finding.family, finding.dialect).space(memory.space) if finding.dialect else memory.space
        yield f"  '{memory.name}' {has} {counted(memory.size, 'byte')} of {space} memory."
    for position, actor in enumerate(finding.actors):
        yield f"  {role(finding, position)}:"
        yield from _stack(actor.stack)
    if finding.source and not finding.actors and not finding.calls:
        yield f"    {printable(finding.source)}"
    for position, call in enumerate(finding.calls):
        yield f"  {printable(call_role(finding, position))}{':' if call.stack else '.'}"
        yield from _stack(call.stack)
    if finding.instruction and finding.actors and not finding.source:
        yield f"    {finding.instruction}"


def finding_text(finding: CheckFinding) -> str:
    place = f"{_place(finding)}: " if finding.file else ""
    lines = [f"{place}{finding.kind}: {finding.message}", *_details(finding)]
    if finding.count > 1:
        lines.append(f"  This is the first of {finding.count:,} from the same place.")
    return "\n".join(lines)


def totals(review: Review) -> str:
    """A row for each finding, for when they were shown as they came, before their counts were known."""
    rows = [("where", "kind", "in", "times", "launches")]
    for identity, finding in list(review.findings.items())[:FINDINGS_SHOWN]:
        where = _place(finding) if finding.actors or finding.file or not finding.instruction else finding.instruction
        launches = f"{review.launches[identity]:,}" if review.launches[identity] else ""
        rows.append((where, finding.kind, finding.kernel, f"{finding.count:,}", launches))
    rest = len(review.findings) - FINDINGS_SHOWN
    return "\n".join([*table(rows, "<<<>>"), *[f"  and {rest:,} more, which --json lists"] * (rest > 0)])


def verdict(review: Review, subject: str) -> str:
    """One line, and one more for each suppression that matched nothing."""
    kinds = Counter(finding.kind for finding in review.findings.values())
    text = f"{counted(kinds.total(), 'finding') if kinds else 'no findings'} in {subject}"
    if kinds:
        text += f" ({', '.join(f'{count:,} {kind}' for kind, count in kinds.items())})"
    if review.suppressions:
        text += f"; suppressions silenced {counted(len(review.silenced), 'finding')}"
    if review.skipped:
        text += f"; skipped {', '.join(sorted(review.skipped))}"
    unused = [f"{name} ({_keys(review, name)}) matched nothing." for name in review.unused]
    return "\n".join([*unused, f"lanewise: {text}."])


def check_report(review: Review, result: Result, were_shown: bool = False) -> str:
    """Of a single launch. Findings that were shown as they came get only a row each."""
    texts = [finding_text(finding) for finding in islice(review.findings.values(), FINDINGS_SHOWN)]
    if were_shown:
        texts = [totals(review)]
    elif len(review.findings) > FINDINGS_SHOWN:
        texts.append(f"And {len(review.findings) - FINDINGS_SHOWN:,} more, which are in the JSON and the result.")
    if result.stop:
        texts.append(stop_text(result.stop))
    return "\n\n".join([*texts, verdict(review, f"kernel {result.kernel}{' until it stopped' * bool(result.stop)}")])


def _keys(review: Review, name: str) -> str:
    entry = review.suppressions[name]
    given = {key: getattr(entry, key) for key in entry.__struct_fields__ if key != "reason"}
    return ", ".join(f"{key} = {value!r}" for key, value in given.items() if value not in ("*", "", None))
