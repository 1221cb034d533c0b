"""What the parts of host.c print, by arithmetic."""

TOTAL = sum(range(512))
OUTPUT = {
    "copies": f"copies {2 * TOTAL} 34 36 0 66\n",
    "maps": f"maps {6 * 512} 0\nmaps {6 * 512} 1\n",
    "callbacks": f"built\ncomplete 0 0\ncallbacks {4 * TOTAL}\n",
    "threads": f"threads {2 * TOTAL} {4 * TOTAL} {2 * TOTAL} {4 * TOTAL} {4 * 128}\n",
    "prints": "before\nkernel 7\nafter\n",
    "forks": f"copies {2 * TOTAL} 34 36 0 66\n" * 2,
    "signals": "signals 1\n",
    "leaves": "kernel 7\n",
}
EVERYTHING = " ".join(OUTPUT)


def output_of(parts):
    return "".join(OUTPUT[part] for part in parts.split())
