"""Prints the table of math errors in docs/reference/builtins.md. Run it as `python -m scripts.measure_ulp [COUNT]`."""

import sys

from tests.compiler import accuracy
from tests.compiler.evaluate import FLOATS, operands_of, ulp_errors


def largest_errors(kind: str, count: int) -> dict[str, float]:
    operands = accuracy.sample(kind, count)
    largest = {}
    for text, found in accuracy.results(kind, operands).items():
        function, used = accuracy.FUNCTIONS[text], operands_of(text, operands)
        errors = ulp_errors(found, accuracy.exact_values(function, *used))
        largest[text] = errors.max()
        if largest[text] > function.bound:
            print(f"{kind} {text} is out of bounds at {[column[errors.argmax()] for column in used]}", file=sys.stderr)
    return largest


def main(count: int = 10_000) -> int:
    floats, doubles = (largest_errors(kind, count) for kind in FLOATS)
    print("| function | bound | `float` | `double` |\n|---|--:|--:|--:|")
    for text, function in accuracy.FUNCTIONS.items():
        print(f"| `{text}` | {function.bound} | {floats[text]:.2f} | {doubles[text]:.2f} |")
    return any(max(floats[text], doubles[text]) > function.bound for text, function in accuracy.FUNCTIONS.items())


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
