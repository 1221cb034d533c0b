"""Mini, put together."""

from lanewise.gpus.family import Family
from lanewise.gpus.mini.architecture import MiniAbi, architecture_of, decode
from lanewise.gpus.mini.core import core_of
from lanewise.gpus.mini.fields import core_in
from lanewise.gpus.mini.vocabulary import MiniVocabulary

FAMILY = Family("Mini", decode, lambda gpu: architecture_of(core_in(gpu).warp_size), MiniAbi, core_of, MiniVocabulary())
