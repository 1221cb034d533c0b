"""Prints each sweep's speed-ups over its first point: python speedups.py FOLDER..."""

import csv
import sys
from pathlib import Path
from statistics import geometric_mean

speedups = {}
for folder in map(Path, sys.argv[1:]):
    points = list(csv.DictReader((folder / "results.csv").read_text().splitlines()))
    seconds = [float(point["simulated_seconds"]) for point in points]
    speedups[folder.name] = [seconds[0] / each for each in seconds]
speedups["geomean"] = [geometric_mean(column) for column in zip(*speedups.values(), strict=True)]

print(" " * 10, *(f"{Path(point['machine']).stem:>12}" for point in points))
for name, row in speedups.items():
    print(f"{name:10}", *(f"{each:11.2f}x" for each in row))
