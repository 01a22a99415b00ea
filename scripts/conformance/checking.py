"""Running tfwave on cases, and judging what it says."""

import os
import re
import shutil
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from conformance import terraform
from conformance.answers import document_answer, error_answer, expr_answer, place, plan_answer
from conformance.cases import Case, write_tree
from conformance.exact_json import Object, difference, loads

Results = list[tuple[Case, Object | None]]


def find_program(name: str) -> str:
    """Find a program by name or by path, so that it can be run from any folder."""
    return str(Path(shutil.which(name) or name).absolute())


def plan_cases(tfwave: str, cases: list[Case], *, each: bool) -> Results:
    """Plan the cases as the roots of one repository: in one process for each set of flags, or for `each` case."""
    roots = {f"c{number}": case for number, case in enumerate(cases)}
    runs: dict[tuple[tuple[str, ...], str], list[str]] = defaultdict(list)
    lines: dict[str, Object] = {}
    with tempfile.TemporaryDirectory() as scratch:
        for root, case in roots.items():
            write_tree(Path(scratch, root), case.files)
            runs[case.args, root if each else ""].append(root)
        for (args, _), chosen in runs.items():
            lines |= run_tfwave(tfwave, scratch, chosen, args)
    return [(case, lines.get(root)) for root, case in roots.items()]


def plan_roots(tfwave: str, roots: list[Path], *, whole: bool) -> Results:
    """Plan existing roots with both tools."""
    cases = []
    for root in map(os.path.relpath, roots):
        reply = terraform.init_and_plan(Path(root), [])
        cases.append(Case(root, {}, (), answer_of(reply, whole=whole)))
    lines = run_tfwave(tfwave, ".", [case.name for case in cases], ())
    return [(case, lines.get(case.name)) for case in cases]


def answer_of(reply: terraform.Reply, *, whole: bool) -> Object:
    """Reduce Terraform's reply to what is compared."""
    if reply.plan is None:
        return error_answer(reply.errors)
    return document_answer(reply.plan) if whole else plan_answer(reply.plan)


def report(results: Results, show: int) -> bool:
    """Print the first `show` failures and the score, and say whether all passed."""
    failures = [(case.name, why) for case, line in results if (why := judge(case, line))]
    for name, why in failures[:show]:
        print(f"FAIL {name}: {why[:300]}")
    print(f"{len(results) - len(failures)} passed, {len(failures)} failed")
    return bool(results) and not failures


def judge(case: Case, line: Object | None) -> str | None:
    """Say how tfwave's result line differs from Terraform's answer."""
    if line is None:
        return "no result line for this root"
    outcome = "planned" if line["status"] in {"clean", "changes"} else line["status"]
    errors = [diagnostic for diagnostic in line.get("diagnostics", []) if diagnostic["severity"] == "error"]
    if outcome != case.expected["outcome"]:
        return f"want {case.expected['outcome']}, got {outcome} {[error['summary'] for error in errors[:2]]}"
    if outcome == "planned":
        return _judge_plan(case, line)
    return _judge_errors(case, errors) or _judge_explanation(case, line)


def _judge_plan(case: Case, line: Object) -> str | None:
    reduce = document_answer if "document" in case.expected else plan_answer
    try:
        return difference(case.expected, expr_answer(line["plan"], "e") if case.is_expr else reduce(line["plan"]))
    except (KeyError, StopIteration, TypeError, AttributeError) as error:
        return f"the JSON plan lacks {error!r}"


def _judge_errors(case: Case, errors: list[Object]) -> str | None:
    got = {place(error) for error in errors}
    if case.is_expr:
        return None if any(at.startswith("e.tf:") for at in got) else f"want an error in e.tf, got {sorted(got)}"
    places = set(case.expected["errors"]) - {""}
    if not errors or (places and not places & got):
        return f"want an error at one of {sorted(places)}, got {sorted(got)}"
    if "Cycle" in case.expected["errors"].values() and not any("cycle" in error["summary"].lower() for error in errors):
        return f"want a cycle reported, got {[error['summary'] for error in errors[:2]]}"
    return None


def _judge_explanation(case: Case, line: Object) -> str | None:
    def told(key: str) -> set[str]:
        return {re.sub(r"\[.*?\]", "", address) for block in line.get("deferred", []) for address in block.get(key, [])}

    if not case.unblock:
        return None
    if not set(case.origins) <= told("origins"):
        return f"want origins {case.origins}, got {sorted(told('origins'))}"
    if set(case.unblock) != told("unblock"):
        return f"want unblock {case.unblock}, got {sorted(told('unblock'))}"
    return None


def run_tfwave(tfwave: str, folder: str, roots: list[str], args: Sequence[str]) -> dict[str, Object]:
    """Plan `roots`, and return the result line of each."""
    command = [tfwave, "plan", "--json", *args, *roots]
    try:
        run = subprocess.run(
            command,
            cwd=folder,
            capture_output=True,
            stdin=subprocess.DEVNULL,
            timeout=120 + len(roots) // 10,
            check=False,
        )
        return {line["root"]: line for line in map(loads, filter(None, run.stdout.decode().split("\n")))}
    except (subprocess.TimeoutExpired, ValueError, KeyError):
        return {}
