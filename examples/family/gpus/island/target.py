"""What clang builds for."""

from msgspec.structs import replace

from lanewise.gpus.amd.si import target

TARGET = replace(target.TARGET, title="Island")
