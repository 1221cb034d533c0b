"""For each buffer: how much of it a kernel touches, and how often. What is read many times may belong in local memory.

lanewise run --plugin examples/plugins/buffer_use.py examples/vecadd.sim
"""

import sys
from collections import Counter, defaultdict


class BufferUse:
    def on_launch(self, launch):
        self.moved = defaultdict(Counter)  # bytes by source line, for each buffer and kind of access
        self.touched = defaultdict(set)  # offsets of bytes

    def on_access(self, access):
        if access.buffer and access.space in ("global", "constant"):
            key = access.buffer, access.kind
            self.moved[key][access.instruction.line] += access.size * len(access.lanes)
            for offset in set(access.offsets):
                self.touched[key].update(range(offset, offset + access.size))

    def on_launch_end(self, result):
        print(f"{result.kernel}:", file=sys.stderr)
        for (buffer, kind), by_line in sorted(self.moved.items()):
            touched = self.touched[buffer, kind]
            ((line, _),) = by_line.most_common(1)
            print(
                f"  {buffer}, {kind}: {len(touched):,} bytes from offset {min(touched):,} to {max(touched):,}, "
                f"{by_line.total() / len(touched):.3g} times each, mostly at line {line}",
                file=sys.stderr,
            )
