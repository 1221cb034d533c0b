"""The arguments that a kernel's descriptor asks to find in scalar registers."""


def preloaded_words(descriptor: bytes) -> range:
    """Of the argument segment."""
    first, count = divmod(int.from_bytes(descriptor[58:60], "little"), 1 << 7)
    return range(first, first + count)
