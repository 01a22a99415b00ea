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
    why = difference(with_shared_order(want), got)
    require(not why, str(why))
    return "applied as Terraform does, but every instance of a resource stores create_before_destroy"


def with_shared_order(found: Object) -> Object:
    """Give `create_before_destroy` to all the instances of a resource if one has it, as docs/differences.md says."""

    def resource(address: str) -> str:
        return address.rpartition("[")[0]

    ordered = {resource(address) for address, entry in found.items() if ORDER.keys() <= entry.keys()}
    return {address: entry | ORDER if resource(address) in ordered else entry for address, entry in found.items()}


def contents(state: str, before: str) -> Object:
    """List the outputs and objects of a state, with one name for all the ids that were not there `before`."""
    parsed = loads(RANDOM_ID.sub(lambda found: found[0] if found[0] in before else "new", state) or "{}")
    found: Object = {f"output.{name}": output for name, output in parsed.get("outputs", {}).items()}
    for resource in parsed.get("resources", []):
        address = ".".join(resource.get(part, "") for part in ("module", "mode", "type", "name"))
        for instance in resource["instances"]:
            found[f"{address}[{instance.get('index_key')}] {instance.get('deposed', '')}"] = instance | {
                "provider": resource["provider"],
                "sensitive_attributes": sorted(map(dumps, instance.get("sensitive_attributes", []))),
            }
    return found
