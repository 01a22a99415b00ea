#!/usr/bin/env python3
"""Record what the real tools answer for the repositories in corpora/ that have an `expected.json`."""

import argparse
import json
import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

from conformance import terraform
from conformance.answers import plan_answer
from conformance.exact_json import Object, dumps, loads

CORPORA = Path(__file__).resolve().parent.parent / "corpora"
CHAIN = ("network", "cluster", "app")
POLICY_ROOTS = ("applied", "new")
TERRAGRUNT_ENVIRONMENT = {"TFWAVE_STAGE": "test", "TF_VAR_from_environment": "environment"}


def run(folder: Path, *command: str, env: dict[str, str] | None = None, check: bool = True) -> str:
    """Run `command` in `folder`, and return what it prints."""
    environment = os.environ | (env or {})
    return subprocess.run(command, cwd=folder, env=environment, check=check, stdout=subprocess.PIPE, text=True).stdout


def record_terragrunt(copy: Path, corpus: Path) -> Object:
    """Apply two units, then plan them all."""
    env = TERRAGRUNT_ENVIRONMENT | {"TG_TF_PATH": "terraform", "TG_NON_INTERACTIVE": "true", "TG_LOG_LEVEL": "error"}
    shutil.rmtree(copy / "state", ignore_errors=True)
    identity = ("-c", "user.name=tfwave", "-c", "user.email=tfwave@example.com")
    for command in (("init", "-q"), ("add", "."), (*identity, "commit", "-qm", "all"), ("tag", "v1")):
        run(copy, "git", *command)
    run(copy / "live/network", "terragrunt", "apply", "-auto-approve", env=env)
    run(copy / "live/own-backend", "terragrunt", "apply", "-auto-approve", env=env | {"TFWAVE_SIZE": "large"})
    shutil.copytree(copy / "state", corpus / "state", dirs_exist_ok=True, ignore=shutil.ignore_patterns("*.backup"))
    answers: Object = {}
    plans, report = copy.parent / "plans", copy.parent / "report.json"
    flags = ("--queue-ignore-errors", f"--out-dir={plans}", f"--report-file={report}")
    run(copy, "terragrunt", "run", "--all", *flags, "--", "plan", env=env, check=False)
    for unit in sorted(entry["Name"] for entry in json.loads(report.read_text()) if entry["Result"] != "excluded"):
        saved = plans / unit / "tfplan.tfplan"
        answers[unit] = {"outcome": "error", "errors": {}}
        if saved.exists():
            # With no dependency's outputs to fetch, `show` needs no mocks.
            folder = next((copy / unit).glob(".terragrunt-cache/**/.terragrunt-module-manifest")).parent
            answers[unit] = plan_answer(loads(run(folder, "terraform", "show", "-json", str(saved))))
    return answers


def record_chain(copy: Path, corpus: Path) -> Object:
    """Plan and then apply each root in turn: once from nothing, and once from an earlier configuration."""
    answers: Object = {}
    for start in ("new", "applied"):
        for state in copy.glob("*/terraform.tfstate*"):
            state.unlink()
        for root in CHAIN if start == "applied" else ():
            earlier = ['-var=zones=["a","b"]'] if root == "network" else []
            run(copy / root, "terraform", "apply", "-auto-approve", *earlier)
            shutil.copy(copy / root / "terraform.tfstate", corpus / root)
        for root in CHAIN:
            answers[f"{start}/{root}"] = plan_answer(terraform.plan(copy / root, []).plan or {})
            run(copy / root, "terraform", "apply", "-auto-approve")
    return answers


def record_policy(copy: Path, corpus: Path) -> Object:
    """Have conftest run each policy on Terraform's plan of each root."""
    state = "applied/terraform.tfstate"
    for root in POLICY_ROOTS:
        run(copy / root, "terraform", "init")
    if not (copy / state).exists():
        run(copy / "applied", "terraform", "apply", "-auto-approve", "-var=is_earlier=true")
        shutil.copy(copy / state, corpus / state)
    for root in POLICY_ROOTS:
        (copy / root / "plan.json").write_text(dumps(terraform.plan(copy / root, []).plan))
        (copy / root / "data.json").write_text(dumps({"tfwave": {"root": root, "workspace": "default", "owners": []}}))
    policies = sorted((copy / "policies").iterdir())
    return {policy.name: {root: ask_conftest(copy / root, policy) for root in POLICY_ROOTS} for policy in policies}


def ask_conftest(root: Path, policy: Path) -> Object | str:
    """List the messages of each level, in order."""
    flags = ("--output=json", "--data=data.json", f"--policy={policy}")
    printed = run(root, "conftest", "test", *flags, "plan.json", check=False)
    if not printed:
        return "error"
    (result,) = json.loads(printed)
    levels = {"deny": "failures", "warn": "warnings"}
    return {level: sorted(each["msg"] for each in result.get(key, [])) for level, key in levels.items()}


RECORDERS: dict[str, Callable[[Path, Path], Object]] = {
    "chain": record_chain,
    "policy": record_policy,
    "terragrunt": record_terragrunt,
}


def main() -> None:
    """Record one corpus, in a copy of it."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", choices=RECORDERS)
    name = parser.parse_args().corpus
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(shutil.copytree(CORPORA / name, Path(scratch) / name))
        answers = RECORDERS[name](copy, CORPORA / name)
    lines = ",\n".join(f"{dumps(root)}: {dumps(answer)}" for root, answer in answers.items())
    (CORPORA / name / "expected.json").write_text(f"{{\n{lines}\n}}\n")


if __name__ == "__main__":
    main()
