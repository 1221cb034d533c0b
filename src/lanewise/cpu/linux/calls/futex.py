"""The futex call, on which libraries build mutexes, condition variables, barriers and joins."""

import errno
import operator

from lanewise.cpu.linux.calls.clocks import MONOTONIC, REAL_TIME, deadline_after, epoch_of, load_time
from lanewise.cpu.linux.calls.table import Int, call
from lanewise.cpu.linux.deadlock import describe_futex
from lanewise.cpu.linux.files import require
from lanewise.cpu.linux.futexes import ANY, HAS_WAITERS, OWNER, OWNER_DIED, Waiter
from lanewise.cpu.linux.tasks import Thread
from lanewise.cpu.linux.waiting import RESTART, Blocking, wait_until
from lanewise.model.words import signed

_WAIT, _WAKE, _REQUEUE, _COMPARE_AND_REQUEUE, _WAKE_AND_CHANGE, _WAIT_FOR_BITS, _WAKE_BITS = 0, 1, 3, 4, 5, 9, 10
_OPERATION, _ON_REAL_TIME = 0x7F, 0x100
_CHANGES = (lambda _, new: new, operator.add, operator.or_, lambda old, bits: old & ~bits, operator.xor)
_COMPARISONS = (operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge)
_LOCK, _UNLOCK, _TRY_LOCK, _LOCK_ON_ANY_CLOCK = 6, 7, 8, 13  # with priority inheritance, though all have one priority


@call("futex", "futex_time64")
def futex(
    thread: Thread, address: int, command: Int, value: Int, timeout: int, other: int, third: Int
) -> Blocking[int]:
    operation, futexes = command & _OPERATION, thread.linux.futexes
    require(address % 4 == 0)
    if operation == _WAIT:
        return (yield from _wait(thread, address, value, ANY, deadline_after(thread, timeout)))
    if operation == _WAIT_FOR_BITS:
        return (yield from _wait(thread, address, value, third, _deadline(thread, timeout, command & _ON_REAL_TIME)))
    if operation in (_LOCK, _LOCK_ON_ANY_CLOCK, _TRY_LOCK):
        deadline = (
            None
            if operation == _TRY_LOCK
            else _deadline(thread, timeout, operation == _LOCK or command & _ON_REAL_TIME)
        )
        return (yield from _lock(thread, address, deadline, waits=operation != _TRY_LOCK))
    if operation == _UNLOCK:
        require(thread.load_value("int", address) & OWNER == thread.id, errno.EPERM)
        heirs = futexes.take(thread, address, 1)
        thread.store("int", address, value=heirs[0].thread.id | HAS_WAITERS if heirs else 0)
        for heir in heirs:
            heir.thread.wake()
        return 0
    if operation in (_WAKE, _WAKE_BITS):
        require(operation == _WAKE or third)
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


def _deadline(thread: Thread, address: int, is_real_time: int) -> int | None:
    return load_time(thread, address) - epoch_of(REAL_TIME if is_real_time else MONOTONIC) if address else None


def _lock(thread: Thread, address: int, deadline: int | None, waits: bool) -> Blocking[int]:
    require(thread.load_value("int", address) & OWNER != thread.id, errno.EDEADLK)
    while (value := thread.load_value("int", address)) & OWNER not in (0, thread.id):
        require(waits, errno.EAGAIN)
        require(value & OWNER in thread.linux.threads, errno.ESRCH)
        thread.store("int", address, value=value | HAS_WAITERS)
        yield from _wait(thread, address, value | HAS_WAITERS, ANY, deadline)
    thread.store("int", address, value=value & (HAS_WAITERS | OWNER_DIED) | thread.id)
    return 0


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
