#!/usr/bin/env python3
"""Measure the CPU time that a policy adds to each root of `monorepo`, as medians of alternating runs."""

import argparse
import tempfile
from pathlib import Path
from random import Random
from statistics import median

from benchmark.cpu_time import cpu_seconds
from benchmark.workloads import monorepo
from conformance.checking import find_program


def main() -> None:
    """Print the time with the policy and without it, and the difference for each root."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tfwave", type=find_program)
    parser.add_argument("--policy", type=Path, default=Path(__file__).parents[1] / "bench/policy.rego")
    parser.add_argument("--roots", type=int, default=1000)
    parser.add_argument("--runs", type=int, default=5)
    args = parser.parse_args()
    plan = [args.tfwave, "plan", "--json"]
    commands = [plan, [*plan, "--policy", str(args.policy.resolve())]]
    with tempfile.TemporaryDirectory() as scratch:
        monorepo(Path(scratch), args.roots, Random(1))
        runs = [[cpu_seconds(command, Path(scratch)) for command in commands] for _ in range(args.runs)]
    without, with_policy = map(median, zip(*runs, strict=True))
    each = (with_policy - without) / args.roots * 1000
    print(f"{without:.2f} s of CPU without the policy, {with_policy:.2f} s with it: {each:.1f} ms a root")


if __name__ == "__main__":
    main()
