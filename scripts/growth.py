#!/usr/bin/env python3
"""Measure what ten times the size costs each command, as a ratio of CPU times.

Each shape is planned with no state, applied, planned again, edited, applied, and destroyed.
"""

import argparse
import tempfile
from pathlib import Path
from random import Random

from benchmark.cpu_time import cpu_seconds
from benchmark.crowds import CROWDS
from benchmark.workloads import SHAPES
from conformance.cases import write_tree
from conformance.checking import find_program

FACTOR = 10
SIZES = {"monorepo": 50, "fanout": 300, "crossref": 1000, "calls": 300, "chain": 5000} | dict.fromkeys(CROWDS, 1000)
COLUMNS = {
    "plan, no state": "plan --json",
    "destroy, no state": "plan --json --destroy",
    "drift, no state": "drift --json",
    "apply, no state": "apply",
    "plan": "plan --json",
    "drift": "drift --json",
    "destroy": "plan --json --destroy",
    "plan an edit": "plan --json",
    "apply an edit": "apply",
    "apply a destroy": "apply --destroy",
}


def write(shape: str, size: int, folder: Path, *, edited: bool) -> None:
    """Write the shape's files. A workload's edit is another seed."""
    if shape in CROWDS:
        write_tree(folder, CROWDS[shape](size, edited=edited))
    else:
        SHAPES[shape](folder, size, Random(edited))


def measure(tfwave: str, shape: str, size: int, runs: int) -> dict[str, float]:
    """Take the shape through the columns in turn. An apply runs once, and of the others the quickest run counts."""
    seconds = {}
    with tempfile.TemporaryDirectory() as scratch:
        folder, saved = Path(scratch, "repository"), f"{scratch}/plan"
        write(shape, size, folder, edited=False)
        for column, command in COLUMNS.items():
            if column == "plan an edit":
                write(shape, size, folder, edited=True)
            verb, *flags = command.split()
            if verb == "apply":
                cpu_seconds([tfwave, "plan", "--out", saved, *flags], folder)
                seconds[column] = cpu_seconds([tfwave, "apply", "--auto-approve", saved], folder)
            else:
                # A drift sweep that finds no state at all is a failure.
                may_fail = column == "drift, no state"
                seconds[column] = min(
                    cpu_seconds([tfwave, verb, *flags], folder, may_fail=may_fail) for _ in range(runs)
                )
    return seconds


def main() -> None:
    """Print a row of ratios for each shape."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("tfwave", type=find_program)
    parser.add_argument("shapes", metavar="SHAPE", nargs="*", default=SIZES, help=", ".join(SIZES))
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--seconds", action="store_true", help="also print the time at the larger size")
    args = parser.parse_args()
    print("| Shape |", " | ".join(COLUMNS), "|\n|---" + "|---" * len(COLUMNS) + "|")
    for shape in args.shapes:
        small, large = (measure(args.tfwave, shape, SIZES[shape] * factor, args.runs) for factor in (1, FACTOR))
        cells = [f"{large[it] / small[it]:.1f}" + (f" ({large[it]:.2f} s)" if args.seconds else "") for it in COLUMNS]
        print(f"| `{shape}` {SIZES[shape]:,} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
