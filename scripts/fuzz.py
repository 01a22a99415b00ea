#!/usr/bin/env python3
"""Compare tfwave with Terraform on seeded random configurations.

Terraform's answers are kept in a cache, keyed by the configuration, so only `record` is slow.
`record` needs `terraform`, which scripts/peers/setup.sh installs.
"""

import argparse
import hashlib
import shlex
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from applying import pairs
from conformance import terraform
from conformance.cases import BEFORE, EXPECTED, STATE, Archive, Case, write_tree
from conformance.checking import answer_of, find_program, judge_program
from conformance.exact_json import Object, dumps, dumps_by_entry, loads
from generator import edits, scenarios
from generator.scenarios import Configuration, Scenario

DEFAULT_CACHE = Path(__file__).resolve().parents[1] / "target/fuzz-cache"
GENERATORS = {"revisions": scenarios.scenario, "edits": edits.scenario}


@dataclass
class Oracle:
    """Terraform behind a cache. Unless it `may_run`, it knows only what is in the cache."""

    cache: Path
    may_run: bool = False
    applies: bool = False
    """Whether it applies each plan too."""

    def case(self, chosen: Scenario, *, whole: bool = False) -> Case | None:
        """Make a case of a scenario, if Terraform has an answer to it."""
        applied = self._ask(chosen.before, {}, None, _apply) if chosen.before else {}
        if applied is None:
            return None
        # An original that cannot be applied leaves its revisions to be planned from nothing.
        state = {STATE: chosen.damage(applied["state"])} if applied else {}
        answer = self._ask(
            chosen.after, state, chosen.args, lambda root: vars(terraform.plan(root, chosen.args, apply=self.applies))
        )
        if not answer:
            return None
        reply, files = terraform.Reply(**answer), chosen.after.files | state
        return Case(
            f"seed {chosen.seed}", files, tuple(chosen.args), answer_of(reply, whole=whole), applied=reply.applied
        )

    def _ask(
        self, configuration: Configuration, state: dict[str, str], args: list[str] | None, run: Callable[[Path], Object]
    ) -> Object | None:
        """Return what `run` gives in that root: empty if Terraform has no answer, and `None` if it was not asked."""
        files = configuration.files | configuration.manifest | state
        entry = self.cache / f"{hashlib.sha256(dumps([files, args]).encode()).hexdigest()[:32]}.json"
        if not entry.exists() and self.may_run:
            with tempfile.TemporaryDirectory() as root:
                write_tree(Path(root), files)
                try:
                    answer = run(Path(root))
                except terraform.NoAnswerError:
                    answer = {}
            self.cache.mkdir(parents=True, exist_ok=True)
            entry.with_suffix(".part").write_text(dumps(answer), encoding="utf-8")
            entry.with_suffix(".part").replace(entry)
        return loads(entry.read_text(encoding="utf-8")) if entry.exists() else None


def _apply(root: Path) -> Object:
    return {"state": terraform.state_after(root, [["apply", "-auto-approve"]])}


def record(oracle: Oracle, chosen: list[Scenario]) -> bool:
    """Ask Terraform about each scenario, and print how it answered."""
    outcomes: Counter[str] = Counter()
    for number, scenario in enumerate(chosen, 1):
        case = oracle.case(scenario)
        outcomes[case.expected["outcome"] if case else "no answer"] += 1
        outcomes["with state"] += bool(case and STATE in case.files)
        outcomes["applied"] += bool(case and case.applied is not None)
        if number % 100 == 0 or number == len(chosen):
            print(f"to seed {scenario.seed}: {dict(outcomes)}", flush=True)
    return True


def check(oracle: Oracle, chosen: list[Scenario], args: argparse.Namespace) -> bool:
    """Have the judge check tfwave's plan of each scenario that has been recorded, and then check its apply."""
    cases = {f"seeds/{each.seed}": case for each in chosen if (case := oracle.case(each, whole=args.whole))}
    print(f"{len(chosen) - len(cases)} have no answer", flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        passed = Path(scratch, "passed")
        Path(scratch, "seeds").mkdir()
        for name, case in cases.items():
            archive_of(case).write(Path(scratch, f"{name}.txtar"))
        flags = ["--allow-rescued-destroys", f"--show={args.show}", f"--passed={passed}"]
        flags += ["--each"] if args.each else []
        judged = subprocess.run([judge_program(), "check", args.tfwave, scratch, *flags], check=False)
        agreeing = [cases[name] for name in passed.read_text(encoding="utf-8").splitlines()]
    applicable = [case for case in agreeing if case.applied is not None]
    do_states_agree = not oracle.applies or pairs.check(args.tfwave, applicable)
    return judged.returncode == 0 and do_states_agree


def archive_of(case: Case) -> Archive:
    """Put a case in the form that is recorded."""
    header = [f"Generated from {case.name}."]
    header += [f"args: {shlex.join(case.args)}"] if case.args else []
    header += ["compare: document"] if "document" in case.expected else []
    files = {name: text.removesuffix("\n") + "\n" for name, text in case.files.items()}
    return Archive("\n".join(header) + "\n", files | {EXPECTED: dumps_by_entry(case.expected)})


def export(oracle: Oracle, chosen: Scenario, path: Path, *, whole: bool) -> bool:
    """Write one scenario as a conformance case."""
    case = oracle.case(chosen, whole=whole)
    if case is None:
        print(f"Seed {chosen.seed} has no recorded answer.")
        return False
    archive = archive_of(case)
    before = chosen.before.files if chosen.before and STATE in case.files else {}
    archive.sections = {BEFORE + name: text for name, text in before.items()} | archive.sections
    archive.write(path)
    return True


def parse_arguments() -> argparse.Namespace:
    """Read the command line."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--cache", type=Path, default=DEFAULT_CACHE, help="where Terraform's answers are kept")
    parser.add_argument("--generator", choices=GENERATORS, default="revisions", help="what a seed stands for")
    verbs = parser.add_subparsers(dest="verb", required=True)
    recording = verbs.add_parser("record", help="ask Terraform about the seeds that are not in the cache")
    checking = verbs.add_parser("check", help="judge tfwave by the cache")
    checking.add_argument("tfwave", type=find_program)
    checking.add_argument("--each", action="store_true", help="one process a seed, not one for all")
    checking.add_argument("--show", type=int, default=40, help="how many failures to print")
    exporting = verbs.add_parser("export", help="write a recorded seed as a .txtar case")
    exporting.add_argument("seed", type=int)
    exporting.add_argument("path", type=Path)
    for verb in (recording, checking):
        verb.add_argument("--first", type=int, default=0, help="the first seed")
        verb.add_argument("--count", type=int, default=2000, help="how many seeds")
    for verb in (checking, exporting):
        verb.add_argument("--whole", action="store_true", help="compare the whole JSON document")
    return parser.parse_args()


def main() -> bool:
    """Run the chosen verb, and say whether all went well."""
    args = parse_arguments()
    # The revisions compute on ids, which are random, so two applies of one never leave the same state.
    oracle = Oracle(args.cache, may_run=args.verb == "record", applies=args.generator == "edits")
    generate = GENERATORS[args.generator]
    if args.verb == "export":
        return export(oracle, generate(args.seed), args.path, whole=args.whole)
    chosen = [generate(seed) for seed in range(args.first, args.first + args.count)]
    return record(oracle, chosen) if args.verb == "record" else check(oracle, chosen, args)


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
