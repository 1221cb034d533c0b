"""A kernel from Triton's compiler, as a program that speaks of the user's file."""

from msgspec.structs import replace

from lanewise.compiler import Program
from lanewise.compiler.checking.plan import UncheckableError, Variant
from lanewise.compiler.job import Job, from_code_object
from lanewise.hosts.triton.messages import Compiled
from lanewise.model.codeobject import CodeObject, SourceLine
from lanewise.model.errors import BuildError


class TritonProgram(Program):
    """It runs as Triton's machine code. Only the build for checking is made from its IR."""

    _compiled: Compiled

    @classmethod
    def of(cls, compiled: Compiled) -> "TritonProgram":
        job = replace(from_code_object(compiled.binary, compiled.name), dialect="triton")
        program = cls(job, _described(Program(job).code, compiled))
        program.binary, program._compiled = compiled.binary, compiled
        return program

    def for_checking(self, variant: Variant) -> Program | str:
        if variant not in self._checked:
            try:
                self._checked[variant] = self._from_ir(variant)
            except UncheckableError as error:
                self._checked[variant] = str(error)
            except BuildError:
                self._checked[variant] = "our LLVM, which is older than Triton's, failed on its IR"
        return self._checked[variant]

    def _from_ir(self, variant: Variant) -> Program:
        from lanewise.hosts.triton.ir import checkable

        ir = checkable(self._compiled, self._job.target).encode()
        job = Job("LLVM IR", ir, self.name, checking=variant, family=self.family, dialect="triton")
        built = Program(job)
        program = Program(job, _described(built.code, self._compiled), self)
        program.binary, program.plan = built.binary, built.plan
        return program


def _described(code: CodeObject, compiled: Compiled) -> CodeObject:
    """With the names of its parameters, and the names and the text of the user's files."""
    kernel, sources = code.kernels[compiled.name], compiled.sources
    named = (replace(each, name=name) for each, name in zip(kernel.parameters, compiled.parameters, strict=True))
    shown = {file.name: sources[file.path].name for file in code.source_files if file.path in sources}
    return replace(
        code,
        kernels={kernel.name: replace(kernel, parameters=tuple(named))},
        lines=tuple(line and SourceLine(shown.get(line.file, line.file), line.line) for line in code.lines),
        sources={source.name: source.text for source in sources.values()},
    )
