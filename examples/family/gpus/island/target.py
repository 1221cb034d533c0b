"""What clang builds for."""

from msgspec.structs import replace

from lanewise.gpus.amd.si.target import TAHITI

TARGET = replace(TAHITI, title="Island")
