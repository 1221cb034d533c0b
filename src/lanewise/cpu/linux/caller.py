"""The part of a thread that needs no process: its memory, and the words there that others wait on."""

import errno
from abc import ABC, abstractmethod
from typing import Any

from lanewise.cpu.linux.files import require
from lanewise.cpu.linux.image import Image

_PATH_BYTES = 4096


class Caller(ABC):
    def __init__(self, number: int, image: Image) -> None:
        self.id, self.image, self.abi = number, image, image.abi
        self.cleared_at_exit = 0
        self.robust_list = 0

    @abstractmethod
    def wake(self) -> None:
        """Its system call looks again at what it waits for."""

    def read(self, address: int, size: int) -> bytes:
        return self.image.space.read(address, size)

    def write(self, address: int, content: bytes | memoryview) -> None:
        self.image.space.write(address, content)

    def read_string(self, address: int, limit: int = _PATH_BYTES) -> bytes:
        text = self.image.space.read_string(address, limit)
        require(len(text) < limit, errno.ENAMETOOLONG if limit == _PATH_BYTES else errno.E2BIG)
        return text

    def load(self, layout: str, address: int) -> dict[str, Any]:
        return self.load_array(layout, address, 1)[0]

    def load_value(self, layout: str, address: int) -> int:
        return int(self.load(layout, address)["value"])

    def load_array(self, layout: str, address: int, count: int) -> list[dict[str, Any]]:
        form = self.abi.layouts[layout]
        content = self.read(address, count * form.size)
        return [form.unpack(content, start) for start in range(0, len(content), form.size)]

    def store(self, layout: str, address: int, /, **values: int | bytes) -> None:
        self.write(address, self.abi.layouts[layout].pack(**values))
