"""The futex call, on which libraries build mutexes, condition variables, barriers and joins."""

import errno
import operator
from contextlib import suppress

from lanewise.guest.engine.memory import BadAddress
from lanewise.guest.linux.calls.clocks import MONOTONIC, REAL_TIME, deadline_after, epoch_of, load_time
from lanewise.guest.linux.calls.table import Int, call
from lanewise.guest.linux.deadlock import describe_futex
from lanewise.guest.linux.files import require
from lanewise.guest.linux.futexes import ANY, Waiter
from lanewise.guest.linux.tasks import Thread
from lanewise.guest.linux.waiting import RESTART, Blocking, wait_until
from lanewise.isa.words import signed

_WAIT, _WAKE, _REQUEUE, _COMPARE_AND_REQUEUE, _WAKE_AND_CHANGE, _WAIT_FOR_BITS, _WAKE_BITS = 0, 1, 3, 4, 5, 9, 10
_OPERATION, _ON_REAL_TIME = 0x7F, 0x100
_CHANGES = (lambda _, new: new, operator.add, operator.or_, lambda old, bits: old & ~bits, operator.xor)
_COMPARISONS = (operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge)
_HAS_WAITERS, _OWNER_DIED, _OWNER, _MOST_ROBUST = 1 << 31, 1 << 30, (1 << 30) - 1, 2048


@call("futex", "futex_time64")
def futex(
    thread: Thread, address: int, command: Int, value: Int, timeout: int, other: int, third: Int
) -> Blocking[int]:
    operation, futexes = command & _OPERATION, thread.linux.futexes
    require(address % 4 == 0)
    if operation == _WAIT:
        return (yield from _wait(thread, address, value, ANY, deadline_after(thread, timeout)))
    if operation == _WAIT_FOR_BITS:
        epoch = epoch_of(REAL_TIME if command & _ON_REAL_TIME else MONOTONIC)
        return (
            yield from _wait(thread, address, value, third, load_time(thread, timeout) - epoch if timeout else None)
        )
    if operation in (_WAKE, _WAKE_BITS):
        return futexes.wake(thread, address, max(value, 1), ANY if operation == _WAKE else third)
    second = signed(timeout, 32)  # Here that argument is a count.
    if operation in (_REQUEUE, _COMPARE_AND_REQUEUE):
        require(operation == _REQUEUE or thread.load_value("int", address) == third & ANY, errno.EAGAIN)
        woken, moved = futexes.wake(thread, address, value), futexes.take(thread, address, second)
        for waiter in moved:
            waiter.address = other
            futexes.add(waiter)
        return woken + len(moved)
    if operation == _WAKE_AND_CHANGE:
        wakes_other = _change(thread, other, third)
        return futexes.wake(thread, address, value) + futexes.wake(thread, other, second * wakes_other)
    thread.lacks(f"futex with operation {operation}")


def _wait(thread: Thread, address: int, expected: int, bits: int, deadline: int | None) -> Blocking[int]:
    require(bits)
    require(thread.load_value("int", address) == expected & ANY, errno.EAGAIN)
    waiter, interruption = Waiter(thread, address, bits), RESTART if deadline is None else errno.EINTR

    def what() -> str:
        return describe_futex(thread, waiter.address)

    thread.linux.futexes.add(waiter)
    try:
        woken = yield from wait_until(thread, lambda: waiter.key is None, what, (), deadline, interruption)
    finally:
        thread.linux.futexes.remove(waiter)
    require(woken, errno.ETIMEDOUT)
    return 0


def _change(thread: Thread, address: int, code: int) -> bool:
    change, comparison, operand = code >> 28 & 7, code >> 24 & 15, signed(code >> 12, 12)
    require(change < len(_CHANGES) and comparison < len(_COMPARISONS), errno.ENOSYS)
    old = signed(thread.load_value("int", address), 32)
    thread.store("int", address, value=_CHANGES[change](old, 1 << operand % 32 if code < 0 else operand))
    return bool(_COMPARISONS[comparison](old, signed(code, 12)))


@call()
def set_robust_list(thread: Thread, address: int) -> None:
    thread.robust_list = address


@call()
def get_robust_list(thread: Thread, number: Int, address: int, size: int) -> None:
    thread.store("word", address, value=thread.linux.threads.get(number, thread).robust_list)
    thread.store("word", size, value=thread.abi.layouts["robust_list"].size)


def release_futexes(thread: Thread) -> None:
    """As a thread ends: tells those who wait for its robust mutexes, and then whoever joins it."""
    with suppress(BadAddress):
        head = thread.load("robust_list", thread.robust_list)
        entry = head["next"] & ~1
        for _ in range(_MOST_ROBUST):
            if entry == thread.robust_list:
                break
            value = thread.load_value("int", address := entry + head["offset"])
            if value & _OWNER == thread.id:
                thread.store("int", address, value=value & _HAS_WAITERS | _OWNER_DIED)
                thread.linux.futexes.wake(thread, address, 1)
            entry = thread.load_value("word", entry) & ~1
    with suppress(BadAddress):
        thread.store("int", thread.cleared_at_exit, value=0)
        thread.linux.futexes.wake(thread, thread.cleared_at_exit, 1)
