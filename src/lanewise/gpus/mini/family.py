"""Mini, put together."""

from lanewise.gpus.family import Family
from lanewise.gpus.mini.architecture import MiniAbi, architecture_of, decode
from lanewise.gpus.mini.core import core_of
from lanewise.gpus.mini.vocabulary import MiniVocabulary

FAMILY = Family("Mini", decode, lambda gpu: architecture_of(gpu.core.warp_size), MiniAbi, core_of, MiniVocabulary())
