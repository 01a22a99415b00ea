"""Checking that the tools agree on a repository, and then timing each."""

import json
import subprocess
import sys
from dataclasses import dataclass, replace
from pathlib import Path

from conformance import terraform
from conformance.cases import Case
from conformance.checking import answer_of, judge, run_tfwave
from conformance.exact_json import Object, difference, loads

# Planning must not hold up anyone who shares the state.
PEER_FLAGS = ["-lock=false"]


class BenchmarkError(Exception):
    """A timing would mean nothing."""


@dataclass(frozen=True)
class Settings:
    """How to measure."""

    tfwave: str
    peers: list[str]
    runs: int
    peer_runs: int
    parallel: int
    sample: int | None


@dataclass(frozen=True)
class Timing:
    """One tool on one workload. The times are for all its roots, scaled up if fewer were timed."""

    workload: str
    tool: str
    roots: int
    timed_roots: int
    seconds: float
    cpu_seconds: float
    peak_bytes: int
    """Of the largest single process."""
    failed_processes: int


def measure(workload: str, folder: Path, settings: Settings) -> list[Timing]:
    """Time tfwave, and each peer once its plans have been found to agree."""
    roots = _roots_in(folder, settings.tfwave)
    count = min(settings.sample or len(roots), len(roots))
    sample = [roots[index * len(roots) // count] for index in range(count)]
    lines = run_tfwave(settings.tfwave, str(folder), sample, []) if settings.peers else {}
    whole = Timing(workload, "tfwave", len(roots), len(roots), 0, 0, 0, 0)
    peers = []
    for peer in settings.peers:
        print(f"{workload}: checking and timing {peer} on {count} of {len(roots)} roots", file=sys.stderr)
        for root in sample:
            _require_agreement(peer, folder, root, lines.get(root))
        command, folders = [peer, "plan", "-input=false", *PEER_FLAGS], [folder / root for root in sample]
        blank = replace(whole, tool=Path(peer).name, timed_roots=count)
        peers.append(_median(blank, command, folders, settings.parallel, settings.peer_runs))
    return [_median(whole, [settings.tfwave, "plan", "--json"], [folder], 1, settings.runs), *peers]


def _roots_in(folder: Path, tfwave: str) -> list[str]:
    listing = subprocess.run(
        [tfwave, "roots", "--json"], cwd=folder, capture_output=True, encoding="utf-8", check=False
    )
    roots = [loads(line) for line in listing.stdout.split("\n") if line]
    if not roots:
        message = f"tfwave found no roots. {listing.stderr}"
        raise BenchmarkError(message)
    if any(root["workspace"] != "default" for root in roots):
        message = "only the default workspace can be compared"
        raise BenchmarkError(message)
    return [root["root"] for root in roots]


def _require_agreement(peer: str, folder: Path, root: str, line: Object | None) -> None:
    """Terraform must give the same changes. OpenTofu's documents differ in details, so only its actions count."""
    reply = terraform.init_and_plan(folder / root, PEER_FLAGS, peer)
    if Path(peer).name == "tofu" and reply.plan and line and "plan" in line:
        why = difference(_actions(reply.plan), _actions(line["plan"]))
    else:
        why = judge(Case(root, {}, (), answer_of(reply, whole=False)), line)
    if why:
        message = f"{peer} and tfwave disagree on {root}: {why[:300]}"
        raise BenchmarkError(message)


def _actions(plan: Object) -> Object:
    return {change["address"]: change["change"]["actions"] for change in plan.get("resource_changes", [])}


def _median(blank: Timing, command: list[str], folders: list[Path], parallel: int, runs: int) -> Timing:
    """Fill `blank` in from the run whose time is the median."""
    request = json.dumps({"command": command, "folders": list(map(str, folders)), "parallel": parallel})
    stopwatch = [sys.executable, "-I", "-S", str(Path(__file__).with_name("stopwatch.py"))]
    costs = [json.loads(subprocess.check_output(stopwatch, input=request, encoding="utf-8")) for _ in range(runs)]
    timing = replace(blank, **sorted(costs, key=lambda cost: cost["seconds"])[runs // 2])
    scale = timing.roots / timing.timed_roots
    return replace(timing, seconds=timing.seconds * scale, cpu_seconds=timing.cpu_seconds * scale)
