#!/usr/bin/env python3
"""Time tfwave beside Terraform and OpenTofu, after checking that their plans agree.

A WORKLOAD is SHAPE:SIZE, such as monorepo:1000 (scripts/generate.py --help lists the shapes), or the top folder of a
repository. A repository is copied first, since `init` writes in it, and is planned with your own credentials.
The shapes that use a cloud provider run only under scripts/peers/with-moto.
"""

import argparse
import os
import platform
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path
from random import Random

from benchmark import reports
from benchmark.timing import BenchmarkError, Settings, Timing, measure
from benchmark.workloads import CLOUD_SHAPES, SHAPES
from conformance.checking import find_program
from conformance.terraform import NoAnswerError

TARGET = Path(__file__).resolve().parents[1] / "target"
STANDARD = ["monorepo:1000", "fanout:300", "crossref:200", "calls:100", "chain:2000"]


def positive(text: str) -> int:
    """Read a whole number above zero."""
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def workload(text: str) -> str:
    """Accept a folder, or a shape and a size."""
    shape, _, size = text.partition(":")
    if not Path(text).is_dir() and not (shape in SHAPES and positive(size)):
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
    add("--sample", type=positive, help="check and time the peers on this many roots, evenly spaced, and scale")
    add("--parallel", type=positive, default=os.cpu_count(), help="roots that a peer plans at once (default: cores)")
    add("--runs", type=positive, default=5, help="runs of tfwave, of which the median counts (default: %(default)s)")
    add("--peer-runs", type=positive, default=1, help="runs of each peer (default: %(default)s)")
    add("--out", type=Path, default=TARGET / "bench", help="for results.json and chart.svg (default: target/bench)")
    return parser.parse_args()


def require_isolation(names: list[str]) -> None:
    """Refuse a generated workload with a cloud provider, unless all that it can reach is a mock on loopback."""
    clouded = [name for name in names if not Path(name).is_dir() and name.partition(":")[0] in CLOUD_SHAPES]
    if not clouded:
        return
    is_mocked = os.environ.get("AWS_ENDPOINT_URL", "").startswith("http://127.0.0.1:")
    if not is_mocked or [name for _, name in socket.if_nameindex()] != ["lo"]:
        message = f"{clouded[0]} starts a cloud provider, so run it under scripts/peers/with-moto"
        raise BenchmarkError(message)


def run_workload(name: str, settings: Settings) -> list[Timing]:
    """Copy or generate a workload, and measure it."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "workload")
        if Path(name).is_dir():
            shutil.copytree(name, folder, symlinks=True, ignore=shutil.ignore_patterns(".git"))
            return measure(Path(name).resolve().name, folder, settings)
        shape, _, size = name.partition(":")
        SHAPES[shape](folder, int(size), Random(1))
        return measure(f"{shape} {size}", folder, settings)


def version_of(program: str) -> str:
    """Ask a program for its version."""
    if not shutil.which(program):
        message = f"{program} was not found. Build tfwave with `cargo build --release`; see bench/README.md for peers."
        raise BenchmarkError(message)
    return subprocess.check_output([program, "--version"], encoding="utf-8").split("\n")[0]


def main() -> None:
    """Measure each workload, and report."""
    args = parse_arguments()
    peers = [peer for peer in args.peers.split(",") if peer]
    settings = Settings(args.tfwave, peers, args.runs, args.peer_runs, args.parallel, args.sample)
    try:
        require_isolation(args.workloads)
        versions = [version_of(program) for program in (args.tfwave, *peers)]
        results = [run_workload(name, settings) for name in args.workloads]
    except (BenchmarkError, NoAnswerError) as error:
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


if __name__ == "__main__":
    main()
