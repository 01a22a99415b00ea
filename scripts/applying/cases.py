"""The recorded cases, applied."""

import re
import tempfile
from functools import partial
from pathlib import Path

from applying.tools import MismatchError, plan_and_apply, require, run, score
from conformance import terraform
from conformance.answers import error_answer, plan_answer
from conformance.cases import STATE, Case, write_tree
from conformance.exact_json import Object, difference, loads

ONE_ROOT = {"tfwave.toml": '[[roots]]\nmatch = "."\n'}
RANDOM_ID = re.compile(r"[0-9a-f-]{36}")


def check(tfwave: str, cases: list[Case]) -> bool:
    """Apply each planned case with both tools, and converge each deferred one that has no target."""

    def check_case(case: Case) -> str:
        if not terraform.TOFU_FILES.isdisjoint(case.files):
            return "left out: it is OpenTofu's"
        with tempfile.TemporaryDirectory() as scratch:
            if case.expected["outcome"] == "planned":
                return compare(tfwave, case, Path(scratch))
            if case.expected["outcome"] == "deferred" and not any(arg.startswith("-target") for arg in case.args):
                return converge(tfwave, case, Path(scratch, "root"))
        return "left out: an error, or deferred with a target"

    return score((case.name, partial(check_case, case)) for case in cases)


def compare(tfwave: str, case: Case, scratch: Path) -> str:
    """Check that the two tools leave states of the same outline, from which Terraform plans the same actions."""
    theirs, ours = scratch / "theirs", scratch / "ours"
    for folder in (theirs, ours):
        write_tree(folder, case.files | ONE_ROOT)
    try:
        run(theirs, "terraform", "init")
        run(theirs, "terraform", "apply", "-auto-approve", "-input=false", *case.args)
    except MismatchError:
        return "left out: Terraform cannot apply it"
    plan_and_apply(tfwave, ours, *case.args, applying=variables(case))
    run(ours, "terraform", "init")
    want, got = ({"next": next_actions(folder, case), "state": outline(folder)} for folder in (theirs, ours))
    if skipped_deletes(case, want["next"]):
        require(not skipped_deletes(case, got["next"]), "a planned delete was not carried out")
        return "applied as planned, where Terraform skips a delete that it planned"
    why = difference(want, got)
    require(not why, str(why))
    return "applied as Terraform does"


def skipped_deletes(case: Case, actions: Object) -> list[str]:
    """List the deletes that the case's plan shows, and that the `actions` of the next plan still have."""
    planned = case.expected.get("resource_changes", {})
    changes = planned.items() if isinstance(planned, dict) else ()
    return [address for address, change in changes if change["actions"] == actions.get(address) == ["delete"]]


def converge(tfwave: str, case: Case, folder: Path) -> str:
    """Check that one command leaves nothing to do, and that a second destroy changes nothing."""
    write_tree(folder, case.files | ONE_ROOT)
    plan_and_apply(tfwave, folder, "--allow-deferred", *case.args, applying=["--converge"])
    run(folder, "terraform", "init")
    if "-destroy" not in case.args:
        left = next_actions(folder, case)
        require(all(actions == ["no-op"] for actions in left.values()), f"Terraform would go on with {left}")
    states = []
    for _ in range(2):
        plan_and_apply(tfwave, folder, "--destroy", *variables(case))
        states.append((folder / STATE).read_bytes() if (folder / STATE).exists() else None)
    require(not outline(folder), f"a destroy left {list(outline(folder))}")
    require(states[0] == states[1], "a second destroy changed the state")
    return "converged, and was destroyed twice"


def variables(case: Case) -> list[str]:
    """Pick the flags that set variables."""
    pairs = zip(("", *case.args), case.args, strict=False)
    return [arg for before, arg in pairs if arg.startswith("-var") or before in {"-var", "-var-file"}]


def next_actions(folder: Path, case: Case) -> Object:
    """List the actions of an ordinary plan by Terraform, or its errors."""
    reply = terraform.plan(folder, variables(case))
    if reply.plan is None:
        return error_answer(reply.errors)
    answer = plan_answer(reply.plan)
    changes = answer["resource_changes"] | {f"output.{name}": it for name, it in answer["output_changes"].items()}
    return {RANDOM_ID.sub("", address): change["actions"] for address, change in changes.items()}


def outline(folder: Path) -> Object:
    """Reduce the outputs and managed objects of a state to what does not depend on chance."""
    state = loads((folder / STATE).read_text(encoding="utf-8") or "{}") if (folder / STATE).exists() else {}
    found: Object = {f"output.{name}": output | {"value": None} for name, output in state.get("outputs", {}).items()}
    for resource in (resource for resource in state.get("resources", []) if resource["mode"] == "managed"):
        address = ".".join(resource.get(part, "") for part in ("module", "type", "name"))
        for instance in resource["instances"]:
            nulls = {name: value is None for name, value in instance.get("attributes", {}).items()}
            sensitive = sorted(map(str, instance.get("sensitive_attributes", [])))
            found[f"{address}[{instance.get('index_key')}] {instance.get('deposed', '')}"] = instance | {
                "provider": resource["provider"],
                "attributes": nulls,
                "identity": sorted(instance.get("identity", {})),
                # Terraform adds this default to an object that it does not touch; tfwave leaves it as it is.
                "identity_schema_version": instance.get("identity_schema_version", 0),
                "sensitive_attributes": sensitive,
            }
    return found
