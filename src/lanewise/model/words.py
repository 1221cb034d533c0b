"""Machine words, as Python's integers."""


def signed(number: int, bits: int = 32) -> int:
    """Its low bits, read as two's complement."""
    half = 1 << bits - 1
    return (number + half) % (2 * half) - half
