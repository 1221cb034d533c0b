"""From OpenCL C, bitcode or assembly to a code object."""

from lanewise.compiler.program import Kernel, Program, assemble, compile_source, load_program

__all__ = ["Kernel", "Program", "assemble", "compile_source", "load_program"]
