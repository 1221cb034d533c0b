"""Which ranges a kernel can be launched over."""

from lanewise.gpus import family_named, words_of
from lanewise.machines import Machine
from lanewise.model.codeobject import KernelCode
from lanewise.model.errors import InputError
from lanewise.model.launch import NDRange, Size

MAX_WORK_ITEMS = 2**48


def spelled(size: Size) -> str:
    return " x ".join(map(str, size))


def check_ndrange(kernel: KernelCode, ndrange: NDRange, machine: Machine) -> None:
    if problem := _problem(kernel, ndrange, machine):
        raise InputError(problem)


def _problem(kernel: KernelCode, ndrange: NDRange, machine: Machine) -> str | None:
    whole, part = ndrange.global_size, ndrange.local_size
    longest = family_named(machine.gpu.family).abi.max_global_size
    words = words_of(machine.gpu.family, kernel.dialect)
    if min(part) < 1:
        return f"the {words.local_size} is {spelled(part)}, but each dimension must be at least 1."
    if ndrange.group_size > machine.gpu.max_group_size:
        return (
            f"the {words.local_size} {spelled(part)} makes {words.group}s of {ndrange.group_size}, "
            f"but {machine.name} allows at most {machine.gpu.max_group_size}. Use a smaller {words.local_size}."
        )
    if min(whole) < 0 or max(whole) > longest or ndrange.group_count * ndrange.group_size > MAX_WORK_ITEMS:
        return (
            f"the global size is {spelled(whole)}, but each dimension must be from 0 to {longest}, "
            "and their product at most 2^48."
        )
    if kernel.required_group_size not in (None, part):
        required = f"reqd_work_group_size{kernel.required_group_size}"
        return f"kernel {kernel.title} has {required}, but the {words.local_size} is {spelled(part)}."
    if kernel.uniform_groups and any(total % step for total, step in zip(whole, part, strict=True)):
        return (
            f"the local size {spelled(part)} does not divide the global size {spelled(whole)}. "
            "Change one of them, or allow smaller last work-groups with the build option -cl-std=CL3.0."
        )
    return None
