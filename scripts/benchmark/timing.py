"""Timing each tool on a repository, and checking that they agree."""

import json
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path

from benchmark.agreement import PeerPlan
from benchmark.comparisons import COMPARISONS, Commands
from conformance.exact_json import Object, loads

# Planning must not hold up anyone who shares the state.
PEER_FLAGS = ["-input=false", "-lock=false", "-json"]


class BenchmarkError(Exception):
    """A timing would mean nothing."""


@dataclass(frozen=True)
class Settings:
    """How to measure."""

    tfwave: list[str]
    """The program, and the flags for all its commands."""
    peers: list[str]
    runs: int
    peer_runs: int
    parallel: int
    sample: int | None
    values: int | None
    """On how many roots to compare planned values, and not only actions."""
    comparison: str | None
    """One of `COMPARISONS`, to run in place of the peers."""


@dataclass(frozen=True)
class Timing:
    """One tool on one workload. The times are for all its roots, scaled up if fewer were timed."""

    workload: str
    tool: str
    roots: int
    timed_roots: int
    seconds: float = 0
    cpu_seconds: float = 0
    peak_bytes: int = 0
    """Of the largest single process."""
    provider_peak_bytes: int = 0
    """Of all the providers together, as far as samples show."""
    failed_processes: int = 0
    launches: int | None = None
    """Of providers. Only tfwave counts them."""
    roots_with_values_compared: int | None = None
    """Only a peer's plans are compared."""
    disagreements: tuple[str, ...] = ()


def measure(workload: str, folder: Path, settings: Settings, command: str = "plan") -> list[Timing]:
    """Time tfwave's `command`, and then each peer's `plan`."""
    roots = _roots_in(folder, settings)
    print(f"{workload}: timing tfwave", file=sys.stderr)
    if settings.comparison:
        return _time_in_turn(workload, len(roots), COMPARISONS[settings.comparison](settings.tfwave), folder, settings)
    # Either run fills the caches of modules and schemas. The largest plans would not fit in this script's memory.
    lines = {line["root"]: line for line in _lines_of("plan", folder, settings)} if settings.peers else {}
    if not settings.peers:
        subprocess.run([*settings.tfwave, "plan", "--json"], cwd=folder, stdout=subprocess.DEVNULL, check=False)
    ours = _time_tfwave(Timing(workload, "tfwave", len(roots), len(roots)), command, folder, settings)
    sample = _evenly_spaced(roots, settings.sample)
    timings = [ours]
    for peer in settings.peers:
        print(f"{workload}: timing {peer} on {len(sample)} of {len(roots)} roots", file=sys.stderr)
        with tempfile.TemporaryDirectory() as scratch:
            plans = [PeerPlan(peer, root, folder / root, Path(tempfile.mkdtemp(dir=scratch))) for root in sample]
            plans = _initialised(plans, settings)
            timing = _time_peer(Timing(workload, Path(peer).name, len(roots), len(plans)), plans, settings)
            print(f"{workload}: {peer} took {timing.seconds:.1f} s; comparing the plans", file=sys.stderr)
            timings.append(_compare(timing, plans, lines, settings))
    return timings


def _evenly_spaced(roots: list[str], most: int | None) -> list[str]:
    count = min(most or len(roots), len(roots))
    return [roots[index * len(roots) // count] for index in range(count)]


def _lines_of(command: str, folder: Path, settings: Settings) -> list[Object]:
    words = [*settings.tfwave, command, "--json"]
    run = subprocess.run(words, cwd=folder, capture_output=True, encoding="utf-8", check=False)
    if not run.stdout:
        message = f"`tfwave {command}` gave no roots. {run.stderr}"
        raise BenchmarkError(message)
    return [loads(line) for line in run.stdout.split("\n") if line]


def _roots_in(folder: Path, settings: Settings) -> list[str]:
    roots = _lines_of("roots", folder, settings)
    if any(root["workspace"] != "default" for root in roots):
        message = "only the default workspace can be compared"
        raise BenchmarkError(message)
    return [root["root"] for root in roots]


def _time_tfwave(blank: Timing, command: str, folder: Path, settings: Settings) -> Timing:
    words = [*settings.tfwave, command, "--json", "--timings"]
    timings = []
    with tempfile.NamedTemporaryFile() as stderr:
        for _ in range(settings.runs):
            timing = _time(blank, [{"words": words, "folder": str(folder), "stderr": stderr.name}], 1)
            launches = re.search(r"^launches +([\d,]+)", Path(stderr.name).read_text(encoding="utf-8"), re.MULTILINE)
            timings.append(replace(timing, launches=int(launches[1].replace(",", "")) if launches else 0))
    return _median(timings)


def _time_in_turn(workload: str, roots: int, commands: Commands, folder: Path, settings: Settings) -> list[Timing]:
    """Alternate the commands, so that a slow minute of the machine falls on all alike. The first round fills caches."""
    rounds = [
        [
            _time(Timing(workload, name, roots, roots), [{"words": words, "folder": str(folder)}], 1)
            for name, words in commands.items()
        ]
        for _ in range(1 + settings.runs)
    ]
    return [_median(list(timings)) for timings in zip(*rounds[1:], strict=True)]


def _initialised(plans: list[PeerPlan], settings: Settings) -> list[PeerPlan]:
    """Leave out the roots whose `init` fails, since their plans would end at once."""

    def init(plan: PeerPlan) -> bool:
        words = [plan.peer, "init", "-input=false", "-no-color"]
        run = subprocess.run(words, cwd=plan.folder, capture_output=True, encoding="utf-8", check=False)
        if run.returncode:
            print(f"{plan.root} is left out, since its init failed: {run.stderr.strip()[:500]}", file=sys.stderr)
        return run.returncode == 0

    with ThreadPoolExecutor(settings.parallel) as pool:
        ready = list(compress(plans, pool.map(init, plans)))
    if not ready:
        message = f"{plans[0].peer} could not initialise any root"
        raise BenchmarkError(message)
    return ready


def _time_peer(blank: Timing, plans: list[PeerPlan], settings: Settings) -> Timing:
    commands: list[Object] = [
        {
            "words": [plan.peer, "plan", *PEER_FLAGS, f"-out={plan.saved}"],
            "folder": str(plan.folder),
            "stdout": str(plan.messages),
        }
        for plan in plans
    ]
    timing = _median([_time(blank, commands, settings.parallel) for _ in range(settings.peer_runs)])
    scale = timing.roots / timing.timed_roots
    return replace(timing, seconds=timing.seconds * scale, cpu_seconds=timing.cpu_seconds * scale)


def _compare(timing: Timing, plans: list[PeerPlan], lines: dict[str, Object], settings: Settings) -> Timing:
    in_full = set() if timing.tool == "tofu" else set(_evenly_spaced([plan.root for plan in plans], settings.values))

    def disagreement(plan: PeerPlan) -> str | None:
        why = plan.disagreement(lines.get(plan.root), with_values=plan.root in in_full)
        return why and f"{timing.tool} and tfwave disagree on {plan.root} of {timing.workload}: {why[:300]}"

    with ThreadPoolExecutor(settings.parallel) as pool:
        disagreements = tuple(filter(None, pool.map(disagreement, plans)))
    return replace(timing, roots_with_values_compared=len(in_full), disagreements=disagreements)


def _time(blank: Timing, commands: list[Object], parallel: int) -> Timing:
    quiet = {"stdout": os.devnull, "stderr": os.devnull}
    request = json.dumps({"commands": [quiet | command for command in commands], "parallel": parallel})
    stopwatch = [sys.executable, "-I", "-S", str(Path(__file__).with_name("stopwatch.py"))]
    return replace(blank, **json.loads(subprocess.check_output(stopwatch, input=request, encoding="utf-8")))


def _median(timings: list[Timing]) -> Timing:
    return sorted(timings, key=lambda timing: timing.seconds)[len(timings) // 2]
