"""A whole test: a configuration, the earlier one that made its state, and flags."""

import json
import posixpath
from collections.abc import Iterator
from dataclasses import dataclass
from random import Random

from conformance.cases import Files
from conformance.exact_json import dumps, loads
from generator.expressions import Kind, chance
from generator.modules import Builder, Module, Revision

# Consecutive seeds revise one original, so that one `terraform apply` serves several.
FAMILY_SIZE = 5
VARIABLE_FLAGS = {Kind.STR: "flag", Kind.NUM: "2", Kind.BOOL: "false"}


@dataclass
class Configuration:
    """A root's files, and the manifest that `terraform init` would write for it."""

    files: Files
    manifest: Files


@dataclass
class Scenario:
    """What one seed stands for."""

    seed: int
    before: Configuration | None
    after: Configuration
    args: list[str]

    def damage(self, state: str) -> str:
        """Taint a few objects and depose copies of others, as failed applies do."""
        rng, parsed = Random(f"damage {self.seed}"), loads(state)
        for resource in parsed["resources"]:
            for instance in list(resource["instances"]) if resource["mode"] == "managed" else []:
                if chance(rng, 0.02):
                    resource["instances"].append(instance | {"deposed": "00000001"})
                if chance(rng, 0.03):
                    instance["status"] = "tainted"
        return dumps(parsed) + "\n"


def scenario(seed: int) -> Scenario:
    """Make the scenario of `seed`. The first of each family has no state."""
    family, member = divmod(seed, FAMILY_SIZE)
    before = _configuration(_root(Revision(family, 0))) if member else None
    root = _root(Revision(family, member + 1))
    return Scenario(seed, before, _configuration(root), _flags(Random(f"flags {seed}"), root))


def _root(revision: Revision) -> Module:
    library: list[Module] = []
    for number in range(Random(revision.family).randint(0, 3)):
        library.append(Builder(revision, f"lib{number}", library.copy()).build())
    return Builder(revision, "", library).build()


def _configuration(root: Module) -> Configuration:
    called = list(_calls(root, ""))
    files = {"main.tf": root.text} | {f"modules/{module.name}/main.tf": module.text for _, _, module in called}
    if any("terraform_remote_state" in text for text in files.values()):
        files |= {"east.tfstate": _remote_state("east", ["a", "b"]), "west.tfstate": _remote_state("west", ["c"])}
    records = [{"Key": key, "Source": source, "Dir": f"modules/{module.name}"} for key, source, module in called]
    manifest = json.dumps({"Modules": [{"Key": "", "Source": "", "Dir": "."}, *records]})
    return Configuration(files, {".terraform/modules/modules.json": manifest})


def _calls(caller: Module, prefix: str) -> Iterator[tuple[str, str, Module]]:
    for name, module in caller.calls.items():
        yield prefix + name, posixpath.join(".." if caller.name else "./modules", module.name), module
        yield from _calls(module, f"{prefix}{name}.")


def _remote_state(name: str, zones: list[str]) -> str:
    outputs = {"name": {"value": name, "type": "string"}, "zones": {"value": zones, "type": ["list", "string"]}}
    header = {"version": 4, "terraform_version": "1.15.5", "serial": 1, "lineage": name}
    return json.dumps(header | {"outputs": outputs, "resources": []}) + "\n"


def _flags(rng: Random, root: Module) -> list[str]:
    flags = rng.choices([[], ["-destroy"], ["-refresh-only"], ["-refresh=false"]], [76, 10, 7, 7])[0]
    if root.instances and chance(rng, 0.12) and not {"-destroy", "-refresh-only"} & set(flags):
        flags.append(f"-replace={rng.choice(root.instances)}")
    if root.blocks and chance(rng, 0.13):
        flags += [f"-target={rng.choice(root.blocks)}" for _ in range(rng.randint(1, 2))]
    parameter = rng.choice(root.parameters)
    if parameter.term.kind in VARIABLE_FLAGS and chance(rng, 0.12):
        flags.append(f"-var={parameter.name}={VARIABLE_FLAGS[parameter.term.kind]}")
    return flags
