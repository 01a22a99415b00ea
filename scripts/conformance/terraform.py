"""Running Terraform, or another `program` with its command line."""

import subprocess
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from conformance.cases import STATE
from conformance.exact_json import Object, dumps, loads

TERRAFORM = "terraform"
TOFU_FILES = frozenset({"main.tofu", "main.tofu.json", "prelude.tofu"})

Run = subprocess.CompletedProcess[str]


class NoAnswerError(Exception):
    """Terraform failed without saying what is wrong with the configuration."""


@dataclass
class Reply:
    """Terraform's JSON plan, or its errors."""

    plan: Object | None = None
    errors: list[Object] = field(default_factory=list)
    applied: str | None = None
    """The state after the plan was applied, if that was asked for and succeeded."""


def program_for(names: Iterable[str]) -> str:
    """Choose OpenTofu for a root that holds one of `TOFU_FILES`, and otherwise Terraform."""
    return TERRAFORM if TOFU_FILES.isdisjoint(names) else "tofu"


def plan(folder: Path, args: Sequence[str], program: str = TERRAFORM, *, apply: bool = False) -> Reply:
    """Plan a root that needs no `init`, and perhaps `apply` the plan."""
    with tempfile.TemporaryDirectory() as scratch:
        saved = f"{scratch}/plan"
        planning = _run(folder, program, "plan", "-json", "-input=false", f"-out={saved}", *args)
        if planning.returncode == 0:
            reply = Reply(plan=loads(_succeed(folder, program, "show", "-json", saved).stdout))
            if apply and _run(folder, program, "apply", saved).returncode == 0:
                reply.applied = (folder / STATE).read_text(encoding="utf-8")
            return reply
    if errors := _errors_in(planning):
        return Reply(errors=errors)
    raise NoAnswerError((planning.stdout + planning.stderr)[-1500:])


def init_and_plan(folder: Path, args: Sequence[str], program: str = TERRAFORM) -> Reply:
    """Plan any root. An error that `init` can place is an answer too."""
    init = _run(folder, program, "init", "-json", "-input=false")
    if placed := [error for error in _errors_in(init) if error.get("range")]:
        return Reply(errors=placed)
    reply = plan(folder, args, program)
    if init.returncode and reply.errors and not any(error.get("range") for error in reply.errors):
        raise NoAnswerError(init.stdout[-1500:])
    return reply


def state_after(folder: Path, commands: Sequence[Sequence[str]], program: str = TERRAFORM) -> str:
    """Run `commands`, and return the state that they leave, on one line."""
    for command in commands:
        _succeed(folder, program, *command)
    return dumps(loads((folder / STATE).read_text(encoding="utf-8"))) + "\n"


def _run(folder: Path, *command: str) -> Run:
    return subprocess.run(
        command, cwd=folder, capture_output=True, encoding="utf-8", stdin=subprocess.DEVNULL, timeout=600, check=False
    )


def _succeed(folder: Path, *command: str) -> Run:
    run = _run(folder, *command)
    if run.returncode:
        message = f"{' '.join(command[:2])}: {run.stderr[-1500:]}"
        raise NoAnswerError(message)
    return run


def _errors_in(run: Run) -> list[Object]:
    messages = [loads(line) for line in run.stdout.split("\n") if line.startswith("{")]
    return [message["diagnostic"] for message in messages if message.get("diagnostic", {}).get("severity") == "error"]
