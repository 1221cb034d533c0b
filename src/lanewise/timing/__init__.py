"""Reads the emulator's trace and says when each instruction would have run. It never touches a value."""

NOT_COMPILED = "the timing model is not compiled, so it is far slower. Reinstall Lanewise."


def is_compiled() -> bool:
    """Whether mypyc's extensions are in use. Without them the results are the same, but come far more slowly."""
    from lanewise.timing import clock

    return not clock.__file__.endswith(".py")
