"""Random modules, in revisions that differ as successive commits do.

Each block draws from a generator of its own, so that changing one leaves most of the others as they were.
"""

from dataclasses import dataclass, field
from enum import Enum, auto
from random import Random

from generator.expressions import LITERALS, Kind, Taint, Term, chance, generate


class Repeat(Enum):
    """How a block is repeated, with an instance key that it is likely to have."""

    ONCE = ""
    COUNT = "[0]"
    FOR_EACH = '["a"]'


class Edit(Enum):
    """What a revision does to a block of the original."""

    KEEP = auto()
    REWRITE = auto()
    REPEAT = auto()
    RENAME = auto()
    DELETE = auto()


@dataclass(frozen=True)
class Revision:
    """Revision 0 is the original, which is applied to make a state and so avoids what is likely to fail."""

    family: int
    number: int


@dataclass
class Parameter:
    """A variable as callers see it."""

    term: Term
    name: str
    required: bool
    replaces_null: bool


@dataclass
class Module:
    """A module's text, and what callers and flags can say about it."""

    name: str
    text: str = ""
    parameters: list[Parameter] = field(default_factory=list)
    outputs: list[Term] = field(default_factory=list)
    calls: dict[str, "Module"] = field(default_factory=dict)
    blocks: list[str] = field(default_factory=list)
    """Resources and calls, with and without instance keys, as `-target` takes them."""
    instances: list[str] = field(default_factory=list)
    """Resource instances, as `-replace` takes them."""


@dataclass
class Slot:
    """One block's place in a module."""

    name: str
    kind: Kind
    repeat: Repeat
    rng: Random


def block(header: str, lines: list[str]) -> str:
    """Lay out a block."""
    body = "".join(f"  {line}\n" for text in lines for line in text.splitlines())
    return f"{header} {{\n{body}}}\n"


class Builder:
    """Writes one module from top to bottom, so that references never form a cycle."""

    def __init__(self, revision: Revision, name: str, library: list[Module]) -> None:
        """Start the module `name`, which may call those in `library`. The root's name is empty."""
        self.revision, self.library = revision, library
        self.module = Module(name)
        self.scope: list[Term] = []
        self.dependencies: list[str] = []
        self.triggers: list[str] = []

    def build(self) -> Module:
        """Write the module."""
        layout = self._rng("layout")
        for number in range(layout.randint(1, 3)):
            self._variable(f"v{number}")
        kinds = {"resource": 10, "local": 3, "module": 5 if self.library else 0, "data": 1.5, "check": 0.7}
        count = layout.randint(2, 4) if self.module.name else layout.randint(4, 8)
        for number, kind in enumerate(layout.choices(list(kinds), list(kinds.values()), k=count)):
            self._place(kind, f"{kind[0]}{number}")
        for number in range(layout.randint(1, 3)):
            self._place("output", f"o{number}")
        return self.module

    def _rng(self, *words: object) -> Random:
        return Random(" ".join(map(str, (self.revision.family, self.module.name, *words))))

    def _risks(self, rng: Random, probability: float) -> bool:
        return chance(rng, probability) and self.revision.number > 0

    def _add(self, header: str, lines: list[str]) -> None:
        self.module.text += block(header, lines)

    def _place(self, kind: str, name: str) -> None:
        """Decide what this revision does to a block, and write what is left of it."""
        original, edits = self._rng(name, "shape"), self._rng(name, "edit", self.revision.number)
        slot = Slot(name, original.choice([*Kind, Kind.STR]), original.choice(list(Repeat)), self._rng(name))
        is_new, callee = chance(original, 0.1), original.choice(self.library or [self.module])
        edit = edits.choices(list(Edit), [70, 14, 5, 6, 5])[0] if self.revision.number else Edit.KEEP
        prefix = {"resource": "terraform_data.", "module": "module."}.get(kind)
        if is_new and not self.revision.number:
            return
        if prefix:
            self._refactor(slot, edit, prefix, edits)
        if edit == Edit.DELETE:
            return
        if edit == Edit.REWRITE:
            slot.rng = edits
        may_import = is_new and kind == "resource" and not self.module.name
        if may_import and chance(edits, 0.7 if slot.repeat == Repeat.ONCE else 0.1):
            self._add("import", [f"to = terraform_data.{slot.name}{slot.repeat.value}", 'id = "imported"'])
        writers = {"resource": self._resource, "local": self._local, "data": self._data, "check": self._check}
        if kind == "module":
            self._call(slot, callee)
        else:
            writers.get(kind, self._output)(slot)

    def _refactor(self, slot: Slot, edit: Edit, prefix: str, rng: Random) -> None:
        """Rename or repeat a resource or call differently, and mostly say so in a `moved` or `removed` block."""
        old, old_key = prefix + slot.name, slot.repeat.value
        is_declared = chance(rng, 0.65)
        if edit == Edit.DELETE and is_declared:
            self._add("removed", [f"from = {old}", block("lifecycle", [f"destroy = {rng.choice(['true', 'false'])}"])])
        elif edit == Edit.REPEAT:
            slot.repeat = rng.choice([repeat for repeat in Repeat if repeat != slot.repeat])
            if is_declared:
                self._add("moved", [f"from = {old}{old_key}", f"to = {old}{slot.repeat.value}"])
        elif edit == Edit.RENAME:
            slot.name += "_new"
            stops = [old, *([f"{old}_interim"] if chance(rng, 0.3) else []), prefix + slot.name]
            for index in range(len(stops) - 1 if is_declared else 0):
                self._add("moved", [f"from = {stops[index]}", f"to = {stops[index + 1]}"])

    def _variable(self, name: str) -> None:
        rng, is_root = self._rng(name), not self.module.name
        kind = rng.choice(list(Kind))
        taint = Taint.NONE if is_root else rng.choice([Taint.NONE, Taint.NONE, Taint.UNKNOWN, Taint.ANY])
        lines = [f"type = {kind.value}"] if chance(rng, 0.8) else []
        required, replaces_null = not is_root and chance(rng, 0.5), chance(rng, 0.3)
        if not required:
            values = self._rng(name, self.revision.number if chance(rng, 0.3) else 0)
            lines.append(f"default = {values.choice([text for text in LITERALS[kind] if not text.startswith('to')])}")
        if replaces_null:
            lines.append("nullable = false")
        if chance(rng, 0.12):
            lines.append("sensitive = true")
            taint |= Taint.SENSITIVE
        if chance(rng, 0.2):
            test = f"condition = length(jsonencode(var.{name})) < {10 if self._risks(rng, 0.05) else 9999}"
            lines.append(block("validation", [test, 'error_message = "Too long."']))
        self._add(f'variable "{name}"', lines)
        self.scope.append(Term(f"var.{name}", kind, taint))
        self.module.parameters.append(Parameter(self.scope[-1], name, required, replaces_null and not required))

    def _local(self, slot: Slot) -> None:
        term = generate(slot.rng, self.scope, slot.kind, slot.rng.choice([Taint.NONE, Taint.ANY, Taint.ANY]))
        self._add("locals", [f"{slot.name} = {term.text}"])
        self.scope.append(Term(f"local.{slot.name}", term.kind, term.taint))

    def _output(self, slot: Slot) -> None:
        rng = slot.rng
        term = generate(rng, self.scope, slot.kind, depth=1)
        lines = [f"value = {term.text}", *self._conditions(rng, self.scope, "precondition")]
        if chance(rng, 0.08) or (Taint.SENSITIVE in term.taint and (not self.module.name or chance(rng, 0.5))):
            lines.append("sensitive = true")
            term = Term(term.text, term.kind, term.taint | Taint.SENSITIVE)
        self._add(f'output "{slot.name}"', lines + self._depends_on(rng, 0.08))
        self.module.outputs.append(Term(slot.name, term.kind, term.taint))

    def _check(self, slot: Slot) -> None:
        test = generate(slot.rng, self.scope, Kind.BOOL).text
        if any(term.text in test for term in self.scope):
            self._add(f'check "{slot.name}"', [block("assert", [f"condition = {test}", 'error_message = "Unmet."'])])

    def _resource(self, slot: Slot) -> None:
        rng, address = slot.rng, f"terraform_data.{slot.name}"
        lines, scope = self._repetition(slot)
        term = generate(rng, scope, slot.kind)
        attributes = [Term("id", Kind.STR, Taint.UNKNOWN)]
        if chance(rng, 0.12):
            lines.append(f"input = {generate(rng, scope, Kind.BOOL).text} ? null : {term.text}")
        else:
            lines.append(f"input = {term.text}")
            attributes += [Term("input", slot.kind, term.taint), Term("output", slot.kind, term.taint | Taint.UNKNOWN)]
        if chance(rng, 0.35):
            lines.append(f"triggers_replace = {generate(rng, scope, rng.choice(list(Kind)), depth=1).text}")
        lines += self._depends_on(rng, 0.15)
        if rules := self._lifecycle(slot, scope):
            lines.append(block("lifecycle", rules))
        self._add(f'resource "terraform_data" "{slot.name}"', lines)
        self._publish(address, slot, attributes)
        self.triggers += [address, f"{address}{slot.repeat.value}.output"] if slot.repeat == Repeat.ONCE else [address]
        self.module.blocks += [address, address + slot.repeat.value]
        self.module.instances.append(address + slot.repeat.value)

    def _lifecycle(self, slot: Slot, scope: list[Term]) -> list[str]:
        rng, rules = slot.rng, []
        if chance(rng, 0.15):
            rules.append("create_before_destroy = true")
        if chance(rng, 0.02):
            rules.append("prevent_destroy = true")
        if chance(rng, 0.15):
            part = {Kind.OBJ: "[input.name]", Kind.MAP: '[input["a"]]'}.get(slot.kind, "[input]")
            rules.append(f"ignore_changes = {rng.choice([part, part, '[input]', '[triggers_replace]', 'all'])}")
        if chance(rng, 0.12) and self.triggers:
            rules.append(f"replace_triggered_by = [{rng.choice(self.triggers)}]")
        own = [*scope, *[Term("self.id", Kind.STR, Taint.UNKNOWN)] * 3]
        return rules + self._conditions(rng, scope, "precondition") + self._conditions(rng, own, "postcondition")

    def _data(self, slot: Slot) -> None:
        rng = slot.rng
        lines, scope = self._repetition(slot)
        choice = generate(rng, scope, Kind.BOOL, Taint.UNKNOWN, depth=1)
        waits = self._depends_on(rng, 0.3)
        lines += ['backend = "local"', f'config = {{ path = {choice.text} ? "east.tfstate" : "west.tfstate" }}', *waits]
        self._add(f'data "terraform_remote_state" "{slot.name}"', lines)
        taint = Taint.UNKNOWN if waits or any(term.text in choice.text for term in scope) else Taint.NONE
        outputs = [Term("outputs.name", Kind.STR, taint), Term("outputs.zones", Kind.LIST, taint)]
        self._publish(f"data.terraform_remote_state.{slot.name}", slot, outputs)

    def _call(self, slot: Slot, callee: Module) -> None:
        rng, address = slot.rng, f"module.{slot.name}"
        lines, scope = self._repetition(slot)
        lines.insert(0, f'source = "{".." if self.module.name else "./modules"}/{callee.name}"')
        for parameter in callee.parameters:
            value = generate(rng, scope, parameter.term.kind, parameter.term.taint, depth=1).text
            if parameter.replaces_null and chance(rng, 0.4):
                value = "null"
            if chance(rng, 0.7) or parameter.required:
                lines.append(f"{parameter.name} = {value}")
        self._add(f'module "{slot.name}"', lines + self._depends_on(rng, 0.12))
        self._publish(address, slot, callee.outputs)
        instance = address + slot.repeat.value
        self.module.calls[slot.name] = callee
        self.module.blocks += [address, instance, *(f"{instance}.{inner}" for inner in callee.blocks[:2])]
        self.module.instances += [f"{instance}.{inner}" for inner in callee.instances]

    def _repetition(self, slot: Slot) -> tuple[list[str], list[Term]]:
        """Write `count` or `for_each`, and return the scope of the block's arguments."""
        rng = slot.rng
        allowed = Taint.UNKNOWN if self._risks(rng, 0.12) else Taint.NONE
        if slot.repeat == Repeat.ONCE:
            return [], self.scope
        if slot.repeat == Repeat.COUNT:
            count = generate(rng, self.scope, Kind.NUM, allowed, depth=1).text
            return [f"count = {rng.choice([count, f'min({count}, 2)'])}"], [*self.scope, Term("count.index", Kind.NUM)]
        key = Term("each.key", Kind.STR)
        if chance(rng, 0.4):
            value = generate(rng, self.scope, Kind.STR, depth=1)
            each = f'{{ a = {value.text}, {rng.choice("bc")} = "v" }}'
            return [f"for_each = {each}"], [*self.scope, key, Term("each.value", Kind.STR, value.taint)]
        collection = generate(rng, self.scope, rng.choice([Kind.LIST, Kind.MAP]), allowed, depth=1)
        each = f"toset({collection.text})" if collection.kind == Kind.LIST else collection.text
        return [f"for_each = {each}"], [*self.scope, key, Term("each.value", Kind.STR, collection.taint)]

    def _conditions(self, rng: Random, scope: list[Term], name: str) -> list[str]:
        """Maybe write a condition, which mostly holds. Terraform refuses one that refers to nothing."""
        if not chance(rng, 0.1):
            return []
        subject = rng.choice(scope).text
        test = f"length(jsonencode({subject})) < {6 if self._risks(rng, 0.08) else 9999}"
        return [block(name, [f"condition = {test}", 'error_message = "Too long."'])]

    def _depends_on(self, rng: Random, probability: float) -> list[str]:
        wanted = chance(rng, probability) and self.dependencies
        return [f"depends_on = [{rng.choice(self.dependencies)}]"] if wanted else []

    def _publish(self, address: str, slot: Slot, attributes: list[Term]) -> None:
        """Bring into scope the ways to read a block's attributes."""
        self.dependencies.append(address)
        if slot.repeat != Repeat.ONCE:
            self.scope.append(Term(f"length({address})", Kind.NUM))
        for attribute in attributes:
            name, kind, taint = attribute.text, attribute.kind, attribute.taint
            if slot.repeat == Repeat.ONCE:
                self.scope.append(Term(f"{address}.{name}", kind, taint))
                continue
            self.scope.append(Term(f"try({address}{slot.repeat.value}.{name}, {LITERALS[kind][0]})", kind, taint))
            if kind == Kind.STR and slot.repeat == Repeat.COUNT:
                self.scope.append(Term(f"({address}[*].{name})", Kind.LIST, taint))
            elif kind == Kind.STR:
                self.scope.append(Term(f"{{ for key, it in {address} : key => it.{name} }}", Kind.MAP, taint))
