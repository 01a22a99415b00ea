"""Handing Terraform's answers to the judge, which is the crate in judge/."""

import shutil
import subprocess
from functools import cache
from pathlib import Path

from conformance import terraform
from conformance.answers import document_answer, error_answer, plan_answer
from conformance.exact_json import Object, dumps, loads


def find_program(name: str) -> str:
    """Find a program by name or by path, so that it can be run from any folder."""
    return str(Path(shutil.which(name) or name).absolute())


def answer_of(reply: terraform.Reply, *, whole: bool) -> Object:
    """Reduce Terraform's reply to what is compared."""
    if reply.plan is None:
        return error_answer(reply.errors)
    return document_answer(reply.plan) if whole else plan_answer(reply.plan)


@cache
def judge_program() -> str:
    """Build the judge, and give its path."""
    command = ["cargo", "build", "--quiet", "--package=tfwave-judge", "--message-format=json-render-diagnostics"]
    messages = subprocess.check_output(command, cwd=Path(__file__).parent, encoding="utf-8").splitlines()
    return next(str(message["executable"]) for message in map(loads, messages) if message.get("executable"))


def ask_judge(expected: Object, line: Object | None) -> str | None:
    """Say how tfwave's result `line` differs from Terraform's answer."""
    if line is None:
        return "no result line for this root"
    pair = dumps({"expected": expected, "line": line})
    run = subprocess.run([judge_program(), "line"], input=pair, capture_output=True, encoding="utf-8", check=False)
    return (run.stdout + run.stderr).strip() or "the judge failed" if run.returncode else None
