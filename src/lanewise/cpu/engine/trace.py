"""The layout of a CPU thread's trace: 64-bit words that native code writes, a batch at a time.

    batch  := record* END NEXT
    record := BLOCK ADDRESS*     one address for each load, store and prefetch of the block, in their order

BLOCK is an index into `Code.blocks`, and the whole of that block ran. It went on to the next record's block, or to the
address NEXT. An ADDRESS is the guest's own, or NO_ACCESS if the µop touched nothing, as in `rep`'s last pass.
"""

from typing import Final

END: Final = -1
NO_ACCESS: Final = -1

BATCH_WORDS: Final = 4096
"""The room for one batch."""
