"""Pairs of small configurations that differ by a few edits, as one commit does from the last."""

import json
import re
from copy import deepcopy
from random import Random

from generator import sketches
from generator.expressions import chance
from generator.modules import block
from generator.scenarios import Configuration, Scenario
from generator.sketches import DISK_TYPES, DISKS, REPEATS, Call, Resource, Sketch, instance, lines

# Consecutive seeds edit one original, so that one `terraform apply` serves them all.
FAMILY_SIZE = 10


class Editor:
    """Edits one module of a root, and mostly one resource of that."""

    def __init__(self, rng: Random, root: Sketch) -> None:
        """Choose where the edit goes."""
        self.rng, self.root = rng, root
        self.module = rng.choice([module for module in root.modules() if module.resources] or [root])
        if not self.module.resources:
            self.module.resources.append(sketches.resource(rng, "first", []))
        position = rng.randrange(len(self.module.resources))
        self.resource, self.earlier = self.module.resources[position], self.module.resources[:position]

    def change_value(self) -> None:
        """Change a string, a shape or a mark."""
        self._change(self.resource, self.earlier)

    def ignore_changes(self) -> None:
        """Ignore some parts of a resource, and change it."""
        self.resource.lifecycle["ignore_changes"] = self._ignored()
        self.change_value()
        self.change_value()

    def watch(self) -> None:
        """Have a resource replaced when an earlier one changes, and change that."""
        if self.earlier:
            watched = self.rng.choice(self.earlier)
            parts = [watched.address, instance(self.rng, watched), f"{instance(self.rng, watched)}.output"]
            parts += [f"{instance(self.rng, watched)}.{self._path(watched)}"] * 5
            self.resource.lifecycle["replace_triggered_by"] = f"[{self.rng.choice(parts)}]"
            self._change(watched, [])

    def set_rule(self) -> None:
        """Set a rule about destroying, or a dependency."""
        if self.earlier and chance(self.rng, 0.3):
            self.resource.arguments["depends_on"] = f"[{self.rng.choice(self.earlier).address}]"
        else:
            rule = self.rng.choices(["create_before_destroy", "prevent_destroy"], [7, 1])[0]
            self.resource.lifecycle[rule] = "false" if self.resource.lifecycle.get(rule) == "true" else "true"

    def change_sensitivity(self) -> None:
        """Make a variable or an output sensitive, or no longer so."""
        arguments = self.rng.choice([*self.module.variables.values(), self.module.output])
        arguments["sensitive"] = "" if arguments.get("sensitive") else "true"

    def override(self) -> None:
        """Add an override file."""
        rng = self.rng
        rules = {"ignore_changes": rng.choice([self._ignored(), "[]"]), "create_before_destroy": self._flag()}
        resource = {"input": sketches.value(rng, self.earlier).text(), "triggers_replace": '"o"'}
        disk = {"type": rng.choice(DISK_TYPES), "default": rng.choice(DISKS), "nullable": self._flag()}
        choices = [
            (
                f'resource "terraform_data" "{self.resource.name}"',
                [*lines(resource), sketches.repeat(rng), block("lifecycle", self._some(lines(rules)))],
            ),
            ('variable "disk"', lines(disk)),
            ('variable "disk"', lines({"type": disk["type"]})),
            ('variable "token"', lines({"default": '"o"', "sensitive": self._flag(), "type": "string"})),
            ('output "out"', lines({"value": rng.choice(['"o"', "var.disk"]), "sensitive": self._flag()})),
        ]
        if call := self.module.call:
            arguments = {"disk": rng.choice(DISKS), "token": 'sensitive("o")', "providers": self.module.passed(rng)}
            choices.append((f'module "{call.name}"', [*lines(arguments), sketches.repeat(rng)]))
        header, body = rng.choice(choices)
        self.module.overrides.append(block(header, self._some(body)))

    def change_providers(self) -> None:
        """Add or remove a provider block, pass another, or use another."""
        rng, module = self.rng, self.module
        if module.call and chance(rng, 0.4):
            module.call.arguments["providers"] = module.passed(rng)
        elif chance(rng, 0.3):
            self.resource.arguments["provider"] = sketches.provider(rng.choice(["", *module.aliases]))
        else:
            module.aliases = sorted(set(module.aliases) ^ {rng.choice(["", "x"])})

    def drop_provider(self) -> None:
        """Remove a provider block with a resource that may need it, and perhaps pass one in its place."""
        self.module.aliases = self._some(self.module.aliases)[1:]
        self._remove(self.resource)
        for resource in self.module.resources:
            resource.arguments.pop("provider", None)
        for caller in self.root.modules():
            if caller.call and caller.call.callee is self.module and chance(self.rng, 0.4):
                caller.call.arguments["providers"] = caller.passed(self.rng)

    def change_repetition(self) -> None:
        """Repeat a resource or a call differently."""
        subject = self._subject()
        old = instance(self.rng, subject)
        subject.repeat = self.rng.choice([repeat for repeat in REPEATS if repeat != subject.repeat])
        self._moved(old, instance(self.rng, subject), 0.5)

    def rename(self) -> None:
        """Rename a resource or a call, and move all of it or one instance."""
        subject = self._subject()
        old, old_instance = subject.address, instance(self.rng, subject)
        subject.name += "n"
        self._rewrite_references(old, subject.address)
        if chance(self.rng, 0.25):
            self._moved(old_instance, instance(self.rng, subject), 1)
        else:
            self._moved(old, subject.address, 0.8)

    def move_across(self) -> None:
        """Move a resource into the called module, or one out of it."""
        if not (call := self.module.call):
            return
        source, target = self.rng.sample([self.module, call.callee], 2)
        if source.resources:
            old = source.resources.pop()
            new = Resource(f"{old.name}x", old.repeat, {"input": sketches.value(self.rng, [])})
            target.resources.append(new)
            inside = f"{instance(self.rng, call)}."
            prefixes = ("", inside) if source is self.module else (inside, "")
            self._moved(prefixes[0] + old.address, prefixes[1] + new.address, 0.9)

    def remove(self) -> None:
        """Remove a resource or a call."""
        self._remove(self._subject())

    def add_import(self) -> None:
        """Import instances of a new resource, or of one that the state may have."""
        rng, target = self.rng, self.resource
        if chance(rng, 0.75):
            target = sketches.resource(rng, f"i{len(self.module.resources)}", self.module.resources)
            target.lifecycle["ignore_changes"] = rng.choice(["[]", "[input]", "all"])
            self.module.resources.append(target)
        callers = list(self.root.modules())
        depth = next(depth for depth, module in enumerate(callers) if module is self.module)
        prefix = "".join(f"{instance(rng, caller.call)}." for caller in callers[:depth] if caller.call)
        arguments = {"to": prefix + instance(rng, target), "id": rng.choice(['"found"', '"found"', "var.token"])}
        if chance(rng, 0.4):
            keys = ", ".join(key.strip("[]") or '"a"' for key in REPEATS[target.repeat])
            key = "[each.value]" if target.repeat else ""
            arguments = {"for_each": f"[{keys}]", "to": prefix + target.address + key, "id": '"id-${each.key}"'}
        self.root.refactorings.append(block("import", lines(arguments)))

    def _change(self, resource: Resource, earlier: list[Resource]) -> None:
        rng = self.rng
        value, hole = rng.choice(list(resource.values.values())), rng.choice([0, 0, 1])
        match rng.choices(["string", "mark", "whole mark", "shape"], [5, 2, 1, 1.5])[0]:
            case "string":
                value.strings[hole] = rng.choice(['"s"', sketches.string(rng, earlier)])
            case "mark":
                text = value.strings[hole]
                value.strings[hole] = text.removeprefix("sensitive") if "sensitive" in text else f"sensitive({text})"
            case "whole mark":
                value.is_sensitive = not value.is_sensitive
            case _:
                value.shape = rng.choice(list(sketches.SHAPES))

    def _path(self, resource: Resource) -> str:
        name = self.rng.choice(list(resource.values))
        return name + resource.values[name].path(self.rng)

    def _ignored(self) -> str:
        paths = ", ".join(self._path(self.resource) for _ in range(self.rng.randint(1, 2)))
        return "all" if chance(self.rng, 0.1) else f"[{paths}]"

    def _flag(self) -> str:
        return self.rng.choice(["true", "false"])

    def _some(self, items: list[str]) -> list[str]:
        return self.rng.sample(items, self.rng.randint(min(1, len(items)), min(2, len(items))))

    def _subject(self) -> Resource | Call:
        return self.module.call if self.module.call and chance(self.rng, 0.4) else self.resource

    def _moved(self, old: str, new: str, probability: float) -> None:
        if chance(self.rng, probability):
            self.module.refactorings.append(block("moved", [f"from = {old}", f"to = {new}"]))

    def _remove(self, subject: Resource | Call) -> None:
        if isinstance(subject, Call):
            self.module.call = None
        else:
            self.module.resources.remove(subject)
            self._rewrite_references(subject.address, "")
        if chance(self.rng, 0.4):
            rules = block("lifecycle", [f"destroy = {self._flag()}"])
            self.module.refactorings.append(block("removed", [f"from = {subject.address}", rules]))
        elif chance(self.rng, 0.2):
            self._moved(subject.address, f"{subject.address}_gone", 1)

    def _rewrite_references(self, old: str, new: str) -> None:
        """With no `new` address, drop whatever refers to the `old` one."""
        reference = re.compile(rf"{re.escape(old)}\b")

        def rewrite(text: str, otherwise: str) -> str:
            return reference.sub(new, text) if new or not reference.search(text) else otherwise

        for resource in self.module.resources:
            for value in resource.values.values():
                value.strings = [rewrite(text, '"gone"') for text in value.strings]
            for arguments in (resource.arguments, resource.lifecycle):
                arguments.update({name: rewrite(text, "[]") for name, text in arguments.items()})


LASTING_EDITS = [Editor.ignore_changes, Editor.watch, Editor.set_rule, Editor.set_rule, Editor.override]
EDITS = {
    Editor.change_value: 3,
    Editor.ignore_changes: 4,
    Editor.watch: 4,
    Editor.set_rule: 2,
    Editor.change_sensitivity: 2,
    Editor.override: 4,
    Editor.change_providers: 1.5,
    Editor.drop_provider: 1.5,
    Editor.change_repetition: 2,
    Editor.rename: 2,
    Editor.move_across: 1.5,
    Editor.remove: 2,
    Editor.add_import: 2.5,
}


def scenario(seed: int) -> Scenario:
    """Make the pair of `seed`."""
    rng = Random(f"original {seed // FAMILY_SIZE}")
    before = sketches.sketch(rng)
    for edit in rng.choices(LASTING_EDITS, k=rng.randint(0, 3)):
        edit(Editor(rng, before))
    rng, after = Random(f"edits {seed}"), deepcopy(before)
    for edit in rng.choices(list(EDITS), list(EDITS.values()), k=rng.randint(1, 3)):
        edit(Editor(rng, after))
    flags = [[], ["-destroy"], ["-refresh-only"], ["-replace=terraform_data.r0"], ["-target=terraform_data.r1"]]
    return Scenario(seed, _configuration(before), _configuration(after), rng.choices(flags, [82, 7, 3, 4, 4])[0])


def _configuration(root: Sketch) -> Configuration:
    manifest = json.dumps({"Modules": [{"Key": "", "Source": "", "Dir": "."}, *root.manifest()]})
    return Configuration(root.files(), {".terraform/modules/modules.json": manifest})
