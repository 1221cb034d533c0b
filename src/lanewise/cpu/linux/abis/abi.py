"""What differs between Linux's processors. Everywhere else, constants have the values that they have on x86."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from lanewise.cpu.kinds import Cpu
from lanewise.cpu.linux.abis.layout import Layout

SIGNALS = 64
TIMES = "atime:l atime_ns:l mtime:l mtime_ns:l ctime:l ctime_ns:l"  # in each `stat`

STRUCTURES = {
    "word": "value:L",
    "int": "value:I",
    "int64": "value:Q",
    "time": "seconds:l fraction:l",  # timespec and timeval
    "time64": "seconds:q fraction:q",
    "iovec": "address:L size:L",
    "pollfd": "descriptor:i events:H returned:H",
    "epoll_event": "events:I 4x data:Q",
    "rlimit": "soft:L hard:L",
    "rlimit64": "soft:Q hard:Q",
    "tms": "own:l :l children:l :l",
    "rusage": "seconds:l microseconds:l :2l resident:l :13l",
    "utsname": "system:65s node:65s release:65s version:65s machine:65s domain:65s",
    "sysinfo": "uptime:l :3L total:L free:L :4L processes:H 2x :2L unit:I 8x",
    "dirent": "inode:L next:L size:H",
    "dirent64": "inode:Q next:Q size:H kind:B",
    "termios": "input:I output:I control:I local:I characters:20s",
    "winsize": "rows:H columns:H width:H height:H",
    "flock": "kind:h whence:h start:l size:l pid:i",
    "flock64": "kind:h whence:h 4x start:q size:q pid:i 4x",
    "statx": """mask:I blksize:I 8x nlink:I uid:I gid:I mode:H 2x ino:Q size:Q blocks:Q 8x atime:q atime_ns:I 4x 16x
        ctime:q ctime_ns:I 4x mtime:q mtime_ns:I 4x rdev_major:I rdev_minor:I dev_major:I dev_minor:I 112x""",
    "statfs": "type:L bsize:L blocks:L bfree:L bavail:L files:L ffree:L 8x namemax:L frsize:L flag:L :4L",
    "statfs64": "type:I bsize:I blocks:Q bfree:Q bavail:Q files:Q ffree:Q 8x namemax:I frsize:I flag:I :4I",
    "clone_args": "flags:Q :Q child_id:Q parent_id:Q signal:Q stack:Q stack_size:Q tls:Q",
    "elf": "16x kind:H 6x entry:L headers:L :L flags:I 2x header_size:H header_count:H",
    "segment": "kind:I offset:I address:I 4x file_size:I size:I flags:I alignment:I",
    "msghdr": "name:L name_size:I pieces:L count:L control:L control_size:L flags:I",
    "cmsghdr": "size:L level:i kind:i",
    "robust_list": "next:L offset:l pending:L",
    "sigaction": "handler:L flags:L restorer:L mask:8s",
    "sigevent": "value:L signal:i notify:i thread:i",
    "stack": "base:L flags:i size:L",
    "siginfo": "signal:i 4x code:i pid:i uid:i value:L 104x",
    "fault_info": "signal:i 4x code:i address:L 112x",
}


class Numbering:
    """Constants that an ABI numbers in its own way. Those that are not listed are the same."""

    def __init__(self, theirs: Mapping[int, int] | None = None) -> None:
        self._theirs = theirs or {}
        self._ours = {their: our for our, their in self._theirs.items()}

    def ours(self, value: int) -> int:
        return self._ours.get(value, value)

    def theirs(self, value: int) -> int:
        return self._theirs.get(value, value)

    def our_bits(self, bits: int) -> int:
        return _moved(bits, self._ours)

    def their_bits(self, bits: int) -> int:
        return _moved(bits, self._theirs)


def _moved(bits: int, places: Mapping[int, int]) -> int:
    return bits & ~sum(places) | sum(new for old, new in places.items() if bits & old)


@dataclass(frozen=True, eq=False)
class Abi:
    cpu: Cpu
    machine: str  # as uname gives it
    calls: Mapping[int, str]
    structures: Mapping[str, str]  # those that are not as in STRUCTURES

    number: str  # the register with a system call's number
    arguments: tuple[str, ...]
    result: str
    handler_arguments: tuple[str, ...]  # the registers of a signal handler's arguments
    saved_registers: tuple[str, ...]  # those that are fields of its ucontext
    link: str = ""  # the register with the return address, if that is not on the stack
    failure: str = ""  # the register that says that a call failed, if a negative result does not
    second_result: str = ""  # the register in which `pipe` returns its second descriptor, if it takes no array
    callee: str = ""  # the register in which a function expects its own address
    aligns_pairs: bool = False  # whether a 64-bit argument starts at an even register
    red_zone: int = 0
    call_bytes: int = 4  # of the instruction that makes a system call, unless that is Thumb's

    top: int = 0xC000_0000  # of the stack
    program_base: int = 0x5655_5000  # for one that can be anywhere
    capabilities: int = 0  # AT_HWCAP
    fixed_code: Mapping[int, bytes] = field(default_factory=dict)  # that the kernel maps into every process
    signal_return: int = 0  # where a handler returns to, if libc does not say

    errors: Numbering = field(default_factory=Numbering)
    signals: Numbering = field(default_factory=Numbering)
    action_flags: Numbering = field(default_factory=Numbering)
    mask_changes: Numbering = field(default_factory=Numbering)
    open_flags: Numbering = field(default_factory=Numbering)
    map_flags: Numbering = field(default_factory=Numbering)
    fcntls: Numbering = field(default_factory=Numbering)
    ioctls: Numbering = field(default_factory=Numbering)
    resources: Numbering = field(default_factory=Numbering)
    socket_kinds: Numbering = field(default_factory=Numbering)
    socket_options: Numbering = field(default_factory=Numbering)
    socket_level: int = 1  # SOL_SOCKET
    signal_set_bytes: int = 8

    @cached_property
    def word(self) -> int:
        return self.cpu.word

    @cached_property
    def order(self) -> str:
        return "<" if self.cpu.byte_order == "little" else ">"

    @cached_property
    def layouts(self) -> dict[str, Layout]:
        return {name: Layout(text, self.order, self.word) for name, text in {**STRUCTURES, **self.structures}.items()}

    def pack_bits(self, bits: int, size: int) -> bytes:
        """A bit set is an array of words, the lowest first."""
        return self._swapped((bits % (1 << 8 * size)).to_bytes(size, "little"))

    def unpack_bits(self, content: bytes) -> int:
        return int.from_bytes(self._swapped(content), "little")

    def pack_signals(self, mask: int) -> bytes:
        bits = sum(1 << self.signals.theirs(signal) - 1 for signal in range(1, SIGNALS + 1) if mask >> signal & 1)
        return self.pack_bits(bits, self.signal_set_bytes)

    def unpack_signals(self, content: bytes) -> int:
        """In our masks, a signal's bit is its number."""
        bits = self.unpack_bits(content) << 1
        return sum(1 << self.signals.ours(signal) for signal in range(1, SIGNALS + 1) if bits >> signal & 1)

    def _swapped(self, content: bytes) -> bytes:
        if self.order == "<":
            return content
        return b"".join(content[start : start + self.word][::-1] for start in range(0, len(content), self.word))
