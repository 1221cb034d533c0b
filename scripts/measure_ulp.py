"""Prints the tables of math errors in docs/reference/builtins.md and hip-math.md.

Run it as `python -m scripts.measure_ulp [hip] [COUNT]`.
"""

import sys

from tests.compiler import accuracy
from tests.compiler.evaluate import FLOATS, operands_of, ulp_errors
from tests.compiler.hip import accuracy as hip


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


def for_hip(count: int = 1000) -> int:
    found = [hip.errors(kind, hip.sample(kind, count)) for kind in FLOATS]
    print("| function | bound | `float` | bound | `double` |\n|---|--:|--:|--:|--:|")
    is_out_of_bounds = False
    for text, case in hip.CASES.items():
        pairs = [(bound, errors[text].max()) for bound, errors in zip(case.bounds, found, strict=True)]
        print(f"| `{text}` |", *(f"{bound} | {error:.2f} |" for bound, error in pairs))
        is_out_of_bounds |= any(error > bound + 0.5 for bound, error in pairs)
    return is_out_of_bounds


if __name__ == "__main__":
    is_hip = sys.argv[1:2] == ["hip"]
    sys.exit((for_hip if is_hip else main)(*map(int, sys.argv[1 + is_hip :])))
