"""Writes examples/mini/ from its corpus: uv run python -m scripts.write_mini_examples"""

from pathlib import Path

from examples.mini.corpus import CORPUS
from lanewise.gpus.mini.program import spell
from lanewise.model.files import write_atomically

FOLDER = Path(__file__).parents[1] / "examples/mini"
ORIGIN = "Written from corpus.py by scripts/write_mini_examples.py."


def comment(*lines):
    return "".join(f"# {line}\n" for line in lines)


def files():
    """The text of each, by name. The variants of a kernel share their input."""
    texts = {}
    for name, make in CORPUS.items():
        example = make()
        words, given = example.program.words, example.given.ravel().tolist()
        options = f"--grid {example.grid} --block {example.block} --dump {len(given)}:{example.expected.size}"
        function = getattr(make, "func", make)
        if given:
            data = f"{function.__name__}.in.hex"
            texts[data] = comment(ORIGIN) + "".join(f"{word % 2**32:08x}\n" for word in given)
            options = f"--in {data} {options}"
        about = function.__doc__
        texts[f"{name}.s"] = comment(about, f"lanewise minigpu --prog {name}.s {options}", ORIGIN)
        texts[f"{name}.s"] += example.program.source
        texts[f"{name}.hex"] = comment(about, f"lanewise minigpu --prog {name}.hex {options}", f"Mini ISA 1. {ORIGIN}")
        texts[f"{name}.hex"] += "".join(f"{word:08x}  # {spell(words, pc)}\n" for pc, word in enumerate(words))
    return texts


if __name__ == "__main__":
    for name, text in files().items():
        write_atomically(FOLDER / name, text.encode())
