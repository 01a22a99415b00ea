#!/usr/bin/env python3
"""Time tfwave beside Terraform and OpenTofu, and check that their plans agree.

A WORKLOAD is SHAPE:SIZE, such as monorepo:1000 (scripts/generate.py --help lists the shapes), or the top folder of a
repository. A repository is copied first, since `init` writes in it, and is planned with your own credentials.
A shape that ends in _applied, such as monorepo_applied, is applied first, so that each root has a state.
aws_drift and aws_tags_drift apply those shapes, and time `tfwave drift` with 50 ms added to each HTTP call.
The shapes that use a cloud provider run only under scripts/peers/with-moto.
"""

import argparse
import os
import platform
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from random import Random

from benchmark import reports, scenes
from benchmark.comparisons import COMPARISONS
from benchmark.timing import BenchmarkError, Settings, Timing
from benchmark.workloads import SHAPES
from conformance.checking import find_program

TARGET = Path(__file__).resolve().parents[1] / "target"
STANDARD = ["monorepo:1000", "monorepo_applied:1000", "fanout:300", "crossref:200", "calls:100", "chain:2000"]


def positive(text: str) -> int:
    """Read a whole number above zero."""
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def workload(text: str) -> str:
    """Accept a folder, or a shape and a size."""
    shape, _, size = text.partition(":")
    if not Path(text).is_dir() and not (
        shape in {*SHAPES, *scenes.DRIFT_SHAPES, *scenes.APPLIED_SHAPES} and positive(size)
    ):
        raise ValueError(text)
    return text


def parse_arguments() -> argparse.Namespace:
    """Read the command line."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add(
        "workloads",
        metavar="WORKLOAD",
        nargs="*",
        type=workload,
        default=STANDARD,
        help=f"default: {' '.join(STANDARD)}",
    )
    add("--tfwave", type=find_program, default=str(TARGET / "release/tfwave"), help="default: the release build")
    add("--peers", default="terraform,tofu", help="programs to compare with; '' for none (default: %(default)s)")
    add("--compare", choices=COMPARISONS, help="make this comparison, and not one with peers; see bench/README.md")
    add("--random-seed", type=int, default=1, help="for generating the shapes (default: %(default)s)")
    add("--sample", type=positive, help="check and time the peers on this many roots, evenly spaced, and scale")
    add("--values", type=positive, help="compare values on this many roots, and only actions on others (default: all)")
    add("--seed", metavar="COMMAND", help="a shell command to run first, in the copy of each repository")
    add("--offline", action="store_true", help="give tfwave --offline")
    add("--rate-limit", type=positive, help="in the drift shapes, refuse calls beyond this many a second")
    add("--parallel", type=positive, default=os.cpu_count(), help="roots that a peer plans at once (default: cores)")
    add("--runs", type=positive, default=5, help="runs of tfwave, of which the median counts (default: %(default)s)")
    add("--peer-runs", type=positive, default=1, help="runs of each peer (default: %(default)s)")
    add("--out", type=Path, default=TARGET / "bench", help="for results.json and chart.svg (default: target/bench)")
    return parser.parse_args()


def run_workload(name: str, args: argparse.Namespace, settings: Settings) -> list[Timing]:
    """Copy or generate a workload, and measure it."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "workload")
        if Path(name).is_dir():
            return scenes.measure_repository(Path(name), folder, args.seed, settings)
        return scenes.measure_shape(name, Random(args.random_seed), folder, args.rate_limit, settings)


def version_of(program: str) -> str:
    """Ask a program for its version."""
    if not shutil.which(program):
        message = f"{program} was not found. Build tfwave with `cargo build --release`; see bench/README.md for peers."
        raise BenchmarkError(message)
    return subprocess.check_output([program, "--version"], encoding="utf-8").split("\n")[0]


def main() -> None:
    """Measure each workload, and report."""
    args = parse_arguments()
    peers = [peer for peer in args.peers.split(",") if peer and not args.compare]
    tfwave = [args.tfwave, "--offline"] if args.offline else [args.tfwave]
    settings = Settings(tfwave, peers, args.runs, args.peer_runs, args.parallel, args.sample, args.values, args.compare)
    try:
        for name in args.workloads:
            if not Path(name).is_dir():
                scenes.require_isolation(name.partition(":")[0])
        versions = [version_of(program) for program in (args.tfwave, *peers)]
        results = [run_workload(name, args, settings) for name in args.workloads]
    except BenchmarkError as error:
        sys.exit(f"error: {error}")
    machine = {
        "platform": platform.platform(),
        "cores": os.cpu_count(),
        "parallel": args.parallel,
        "versions": versions,
    }
    print(reports.table(results), end="")
    args.out.mkdir(parents=True, exist_ok=True)
    (args.out / "results.json").write_text(reports.as_json(results, machine), encoding="utf-8")
    (args.out / "chart.svg").write_text(reports.chart(results), encoding="utf-8")
    print(f"Wrote results.json and chart.svg in {args.out}", file=sys.stderr)
    if disagreements := [why for timings in results for timing in timings for why in timing.disagreements]:
        sys.exit("\n".join(f"error: {why}" for why in disagreements))


if __name__ == "__main__":
    main()
