"""Generated pairs, applied by tfwave and compared with the states that Terraform left."""

import re
import tempfile
from collections import defaultdict
from functools import partial
from pathlib import Path

from applying.tools import require, score, start
from conformance.cases import STATE, Case, write_tree
from conformance.exact_json import Object, difference, dumps, loads

RANDOM_ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
ORDER = {"create_before_destroy": True}


def check(tfwave: str, cases: list[Case]) -> bool:
    """Apply the cases as the roots of one repository for each set of flags."""
    by_flags: dict[tuple[str, ...], dict[str, Case]] = defaultdict(dict)
    for number, case in enumerate(cases):
        by_flags[case.args][f"c{number}"] = case
    with tempfile.TemporaryDirectory() as scratch:
        for number, (flags, roots) in enumerate(by_flags.items()):
            for root, case in roots.items():
                write_tree(Path(scratch, root), case.files)
            # A root that fails shows in its state.
            start(Path(scratch), tfwave, "plan", "--out", f".plan{number}", *flags, *roots).communicate()
            variables = [flag for flag in flags if flag.startswith("-var=")]
            start(Path(scratch), tfwave, "apply", "--auto-approve", f".plan{number}", *variables).communicate()
        return score((case.name, partial(compare, case, Path(scratch, f"c{n}", STATE))) for n, case in enumerate(cases))


def compare(case: Case, path: Path) -> str:
    """Check that tfwave left at `path` the state that Terraform did."""
    before, ours = case.files.get(STATE, ""), path.read_text(encoding="utf-8") if path.exists() else ""
    want, got = contents(case.applied or "", before), contents(ours, before)
    if not difference(want, got):
        return "applied as Terraform does"
    if any(flag.startswith("-target") for flag in case.args):
        skipped = skipped_changes(case, want, contents(before, before))
        if not difference(without(want, skipped), without(got, skipped)):
            return "applied as planned, where Terraform skips a change that it planned"
    why = difference(with_shared_order(want), got)
    require(not why, str(why))
    return "applied as Terraform does, but every instance of a resource stores create_before_destroy"


def skipped_changes(case: Case, after: Object, before: Object) -> set[str]:
    """List the objects that the plan changes and Terraform left as they were, or deposed and did not delete."""
    changes = case.expected.get("resource_changes", {})
    planned = {address for address, change in changes.items() if change["actions"] != ["no-op"]}
    untouched = {address for address in planned & after.keys() if after[address] == before.get(address)}
    added = after.keys() - before.keys()
    return untouched | {address for address in added - planned if address.partition(" deposed ")[0] in planned}


def without(found: Object, addresses: set[str]) -> Object:
    """Leave out some objects."""
    return {address: entry for address, entry in found.items() if address not in addresses}


def with_shared_order(found: Object) -> Object:
    """Give `create_before_destroy` to all the instances of a resource if one has it, as docs/differences.md says."""

    def resource(address: str) -> str:
        return re.sub(r"\[[^[]*\]$", "", address)

    ordered = {resource(address) for address, entry in found.items() if ORDER.keys() <= entry.keys()}
    return {address: entry | ORDER if resource(address) in ordered else entry for address, entry in found.items()}


def contents(state: str, before: str) -> Object:
    """List the outputs and objects of a state, with one name for all the ids that were not there `before`."""
    parsed = loads(RANDOM_ID.sub(lambda found: found[0] if found[0] in before else "new", state) or "{}")
    found: Object = {f"output.{name}": output for name, output in parsed.get("outputs", {}).items()}
    for resource in parsed.get("resources", []):
        for instance in resource["instances"]:
            found[address_of(resource, instance)] = instance | {
                "provider": resource["provider"],
                "sensitive_attributes": sorted(map(dumps, instance.get("sensitive_attributes", []))),
            }
    return found


def address_of(resource: Object, instance: Object) -> str:
    """Name an object as a plan's answer does."""
    names = [resource.get("module"), "data" if resource["mode"] == "data" else None, resource["type"], resource["name"]]
    key = f"[{dumps(instance['index_key'])}]" if "index_key" in instance else ""
    deposed = f" deposed {instance['deposed']}" if "deposed" in instance else ""
    return ".".join(filter(None, names)) + key + deposed
