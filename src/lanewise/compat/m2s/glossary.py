"""What Multi2Sim's files call the parts of a machine, so that its errors and warnings name the user's own keys."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from lanewise.compat.m2s.ini import IniFile, Term
from lanewise.model.errors import InputError

_ANYWHERE = {
    "`below`": "LowModules",
    "a table such as [memories.main]": "a [Module] with Type = MainMemory",
    "line_bytes": "BlockSize",
    "first_address": "the lower bound",
    "last_address": "upper bound",
    "interleave_bytes and banks": "DIV and MOD",
    "size_bytes": "Sets",
    "mshrs": "MSHR",
    "directory_lines": "DirectorySize",
    "directory_ways": "DirectoryAssoc",
    "cpu.branches, cpu.queues or cpu.memory": "[BranchPredictor] or [Queues]",
    "virtual_channels": "VC",
    "packet_bytes": "DefaultPacketSize (in --net-config)",
    "end_nodes": "its end nodes",
}


class Glossary:
    def __init__(self, files: Iterable[IniFile]) -> None:
        self._terms = {ours: Term(theirs) for ours, theirs in _ANYWHERE.items()}
        for file in files:
            self._terms |= file.terms

    def reworded(self, text: str) -> str:
        """It ends with the lines that it speaks of."""
        found = sorted((term for term in self._terms if term in text), key=len, reverse=True)
        if not found:
            return text
        whole_term = re.compile(rf"(?<![\w.-])(?:{'|'.join(map(re.escape, found))})(?![\w-]|\.\w)")
        lines = dict.fromkeys(filter(None, (self._terms[term].line for term in whole_term.findall(text))))
        see = f" See {' and '.join(lines)}." if lines else ""
        return whole_term.sub(lambda match: self._terms[match[0]].theirs, text) + see

    @contextmanager
    def rewording(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise InputError(self.reworded(str(error))) from None
