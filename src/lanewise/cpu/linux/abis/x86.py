"""Linux on x86-64 and i386."""

from lanewise.cpu import kinds as cpus
from lanewise.cpu.linux.abis import numbers
from lanewise.cpu.linux.abis.abi import TIMES, Abi

_SAVED_64 = (*(f"r{number}" for number in range(8, 16)), "rdi", "rsi", "rbp", "rbx", "rdx", "rax", "rcx", "rsp")
_SAVED_32 = ("edi", "esi", "ebp", "esp", "ebx", "edx", "ecx", "eax")

X86_64 = Abi(
    cpu=cpus.X86_64,
    machine="x86_64",
    calls=numbers.numbered(numbers.X86_64 + numbers.RECENT),
    structures={
        "stat": f"dev:L ino:L nlink:L mode:I uid:I gid:I 4x rdev:L size:l blksize:l blocks:l {TIMES} 24x",
        "sysinfo": "uptime:l :3L total:L free:L :4L processes:H 6x :2L unit:I 4x",
        "epoll_event": "events:I data:Q",
        "flock": "kind:h whence:h 4x start:q size:q pid:i 4x",
        "segment": "kind:I flags:I offset:Q address:Q 8x file_size:Q size:Q alignment:Q",
        "msghdr": "name:L name_size:I 4x pieces:L count:L control:L control_size:L flags:I",
        "stack": "base:L flags:i 4x size:L",
        "siginfo": "signal:i 4x code:i 4x pid:i uid:i value:L 96x",
        "fault_info": "signal:i 4x code:i 4x address:L 104x",
        "signal_frame": f"""return:L context:0s 16x stack:24s {":L ".join(_SAVED_64)}:L pc:L eflags:L 8x
            error:L 16x fault_address:L floats:L 64x mask:8s info:128s""",
    },
    number="rax",
    arguments=("rdi", "rsi", "rdx", "r10", "r8", "r9"),
    result="rax",
    handler_arguments=("rdi", "rsi", "rdx"),
    saved_registers=(*_SAVED_64, "eflags"),
    red_zone=128,
    call_bytes=2,
    top=0x7FFF_FFFF_F000,
    program_base=0x5555_5555_4000,
)

I386 = Abi(
    cpu=cpus.I386,
    machine="i686",
    calls=numbers.numbered(numbers.I386 + numbers.TIME64 + numbers.RECENT),
    structures={
        "stat": f"dev:L ino:L mode:H nlink:H uid:H gid:H rdev:L size:L blksize:L blocks:L {TIMES} 8x",
        "stat64": f"dev:Q 8x mode:I nlink:I uid:I gid:I rdev:Q 4x size:q blksize:I blocks:Q {TIMES} ino:Q",
        "epoll_event": "events:I data:Q",
        "flock64": "kind:h whence:h start:q size:q pid:i",
        "user_desc": "entry:i base:I",
        "signal_frame": f"""return:L signal:L info_address:L context_address:L info:128s context:0s 8x stack:12s 16x
            {":L ".join(_SAVED_32)}:L 8x pc:L 4x eflags:L 20x mask:8s""",
    },
    number="eax",
    arguments=("ebx", "ecx", "edx", "esi", "edi", "ebp"),
    result="eax",
    handler_arguments=("eax", "edx", "ecx"),
    saved_registers=(*_SAVED_32, "eflags"),
    call_bytes=2,
    top=0xFFFF_E000,
)
