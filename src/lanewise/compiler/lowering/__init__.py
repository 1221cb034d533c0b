"""What LLVM 22 gets wrong for this GPU, rewritten before it sees it. docs/compiler.md lists the faults."""
