"""The report of a launch on the CPU device or the fused device."""

from lanewise.report.mix import mix_report
from lanewise.report.words import counted, percent, scaled, table
from lanewise.result import SharedResult


def shared_report(result: SharedResult) -> str:
    cpu = result.cpu
    if result.device == "cpu":
        return (
            f"{result.kernel}: {counted(cpu.instructions, 'instruction')} of the CPU in "
            f"{counted(cpu.work_groups, 'work-group')}, emulated in {scaled(result.host_seconds, 's')}."
        )
    share = percent(cpu.work_groups, cpu.work_groups + result.gpu_work_groups)
    heading = f"{result.kernel}: the CPU ran {share} of the work-groups."
    on_gpu = ["", f"The GPU's part of {mix_report(result)}"] if result.wavefront_instructions else []
    return "\n".join([heading, *table(_sides(result), "<>>>"), *on_gpu])


def _sides(result: SharedResult) -> list[tuple[str, ...]]:
    total = result.gpu_work_groups + result.cpu.work_groups
    sides = (
        ("GPU", result.gpu_work_groups, result.wavefront_instructions),
        ("CPU", result.cpu.work_groups, result.cpu.instructions),
    )
    rows = [(side, f"{groups:,}", percent(groups, total), f"{instructions:,}") for side, groups, instructions in sides]
    return [("side", "work-groups", "share", "instructions"), *rows]
