"""What to look for. Bad accesses, divergence and the misuse of async copies and images are always looked for."""

from msgspec import Struct
from msgspec.structs import replace

from lanewise.model.codeobject import Dialect


class Checks(Struct, frozen=True, kw_only=True):
    races: bool = True
    uniform_writes: bool = False  # writes of equal values race too
    uninitialized: bool = True
    arithmetic: bool = True  # divisions, conversions and the operands of builtins
    overflow: bool = False
    usual_build: bool = True  # runs that too, and leaves its values
    differences: bool = True  # between the two builds
    quick: bool = False  # runs only the first and the last work-group
    unfolded: int = 0  # if not 0, each of the first so many occurrences is a finding of its own, and the rest go unsaid

    def for_dialect(self, dialect: Dialect) -> "Checks":
        """Triton computes on the elements that are masked off too, and only its own compiler makes the usual build."""
        return (
            replace(self, uninitialized=False, arithmetic=False, overflow=False, differences=False)
            if dialect == "triton"
            else self
        )
