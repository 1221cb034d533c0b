"""Exit statuses, beside 0 for a clean run."""

FAILED = 1  # a finding, a fault, a deadlock or a limit
UNUSABLE_INPUT = 2
KILLED = 128  # plus the signal's number, as shells report it
INTERRUPTED = 130  # as shells report Ctrl-C
