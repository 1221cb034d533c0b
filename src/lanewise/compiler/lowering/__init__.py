"""What LLVM 22 gets wrong for a GPU, rewritten before it sees it. A target's `faults` say which of these it needs."""
