"""Small configurations, held as data so that an edit can change one thing in them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from random import Random

from conformance.cases import Files
from generator.expressions import chance
from generator.modules import block

# Each `?` is a hole for a string. With each shape go the paths into it, whose steps may be spelled either way.
SHAPES = {
    "?": [""],
    "{ a = ?, b = ? }": ["", "a", "b", "c"],
    "tomap({ a = ?, b = ? })": ["", "a", "b", "c"],
    "tomap({ a = ? })": ["a", "b"],
    "{ a = tomap({ b = ?, c = ? }) }": ["a", "a b", "a c"],
    "{ a = { b = ?, c = ? } }": ["a", "a b", "a c"],
    "tomap({ a = { b = ?, c = ? } })": ["a", "a b", "a c"],
    "tomap({ a = tomap({ b = ? }) })": ["a", "a b", "a c"],
    "[?, ?]": ["", "0", "1", "2"],
    "tolist([{ a = ? }, { a = ? }])": ["0", "0 a", "1 a"],
    'toset([?, "z"])': ["", "0"],
    "null": ["", "a"],
    "var.disk": ["", "size", "kind"],
}
DISK_TYPES = [
    "object({ size = optional(number, 10) })",
    "object({ size = optional(number) })",
    'object({ size = optional(number, 20), kind = optional(string, "ssd") })',
    'object({ size = optional(string, "30"), tags = optional(object({ a = optional(string, "t") }), {}) })',
    "object({ size = number })",
    "map(string)",
    "any",
]
DISKS = ["{}", "{ size = 1 }", "{ size = null }", '{ size = 2, kind = "hdd" }', "{ size = 3, tags = {} }", "null"]
REPEATS = {
    "": [""],
    "count = 1": ["[0]"],
    "count = 2": ["[0]", "[1]"],
    'for_each = toset(["a"])': ['["a"]'],
    'for_each = toset(["a", "b"])': ['["a"]', '["b"]'],
    "count = 0": [],
}

Arguments = dict[str, str]


def lines(arguments: Arguments) -> list[str]:
    """Write the arguments that have a value."""
    return [f"{name} = {value}" for name, value in arguments.items() if value]


def provider(alias: str) -> str:
    """Refer to a configuration of the built-in provider."""
    return f"terraform.{alias}" if alias else "terraform"


@dataclass
class Value:
    """A shape, and the strings for its holes."""

    shape: str
    strings: list[str]
    is_sensitive: bool = False

    def text(self) -> str:
        """Write the expression."""
        strings = iter(self.strings)
        text = re.sub(r"\?", lambda _: next(strings), self.shape)
        return f"sensitive({text})" if self.is_sensitive else text

    def path(self, rng: Random) -> str:
        """Pick the steps to a part of the value, or to a part that it lacks."""
        steps = rng.choice(SHAPES[self.shape]).split()
        return "".join(rng.choice([f"[{step}]" if step.isdigit() else f".{step}", f'["{step}"]']) for step in steps)


@dataclass
class Resource:
    """A `terraform_data`."""

    name: str
    repeat: str
    values: dict[str, Value]
    arguments: Arguments = field(default_factory=dict)
    lifecycle: Arguments = field(default_factory=dict)

    @property
    def address(self) -> str:
        """The address within its module."""
        return f"terraform_data.{self.name}"

    def text(self) -> str:
        """Write the block."""
        body = [self.repeat, *lines({name: value.text() for name, value in self.values.items()} | self.arguments)]
        rules = [block("lifecycle", lines(self.lifecycle))] if self.lifecycle else []
        return block(f'resource "terraform_data" "{self.name}"', body + rules)


@dataclass
class Call:
    """A `module` block, with the module that only it calls."""

    name: str
    repeat: str
    callee: "Sketch"
    arguments: Arguments

    @property
    def address(self) -> str:
        """The address within its module."""
        return f"module.{self.name}"

    def text(self) -> str:
        """Write the block."""
        return block(f'module "{self.name}"', ['source = "./child"', self.repeat, *lines(self.arguments)])


@dataclass
class Sketch:
    """A module. A resource refers only to those before it."""

    variables: dict[str, Arguments]
    resources: list[Resource] = field(default_factory=list)
    call: Call | None = None
    aliases: list[str] = field(default_factory=list)
    """Those of its provider blocks. The default configuration's is empty."""
    output: Arguments = field(default_factory=dict)
    refactorings: list[str] = field(default_factory=list)
    overrides: list[str] = field(default_factory=list)

    def modules(self) -> Iterator["Sketch"]:
        """Walk down from this module."""
        yield self
        if self.call:
            yield from self.call.callee.modules()

    def passed(self, rng: Random) -> str:
        """Pick a `providers` argument that passes one of the module's own blocks, if it has any."""
        if not self.aliases:
            return "{}"
        return f"{{ {provider(rng.choice(['', '', 'x']))} = {provider(rng.choice(self.aliases))} }}"

    def files(self) -> Files:
        """Write this module and those below it."""
        blocks = [block(f'variable "{name}"', lines(arguments)) for name, arguments in self.variables.items()]
        blocks += [block('provider "terraform"', [alias and f'alias = "{alias}"']) for alias in self.aliases]
        blocks += [resource.text() for resource in self.resources]
        blocks += [self.call.text()] if self.call else []
        blocks += [block('output "out"', lines(self.output)), *self.refactorings]
        overrides = {f"n{number}_override.tf": text for number, text in enumerate(self.overrides)}
        below = self.call.callee.files() if self.call else {}
        return {"main.tf": "".join(blocks)} | overrides | {f"child/{name}": text for name, text in below.items()}

    def manifest(self) -> list[dict[str, str]]:
        """List the modules as `terraform init` would."""
        names = [module.call.name for module in self.modules() if module.call]
        depths = range(1, len(names) + 1)
        return [{"Key": ".".join(names[:n]), "Source": "./child", "Dir": "/".join(["child"] * n)} for n in depths]


def instance(rng: Random, repeated: Resource | Call) -> str:
    """Pick the address of one instance."""
    return repeated.address + rng.choice(REPEATS[repeated.repeat] or ["[0]"])


def repeat(rng: Random) -> str:
    """Pick a `count`, a `for_each` or neither, with at least one instance."""
    return rng.choices(list(REPEATS), [12, 2, 3, 2, 3, 0])[0]


def string(rng: Random, earlier: list[Resource]) -> str:
    """Pick a string, which may depend on one of the `earlier` resources."""
    if earlier and chance(rng, 0.3):
        return f'try({instance(rng, rng.choice(earlier))}.id, "gone")'
    return rng.choice(['"p"', '"q"', '"r"', '"p"', '"q"', "var.token", 'sensitive("p")'])


def value(rng: Random, earlier: list[Resource]) -> Value:
    """Pick a value."""
    return Value(rng.choice(list(SHAPES)), [string(rng, earlier), string(rng, earlier)], chance(rng, 0.07))


def resource(rng: Random, name: str, earlier: list[Resource]) -> Resource:
    """Make a resource with no lifecycle rules."""
    names = rng.choice([["input"], ["input"], ["triggers_replace"], ["input", "triggers_replace"]])
    return Resource(name, repeat(rng), {name: value(rng, earlier) for name in names})


def sketch(rng: Random, depth: int = 0) -> Sketch:
    """Make a module that Terraform can apply."""
    disk = {"type": rng.choice(DISK_TYPES[:4]), "default": rng.choice(DISKS[:3])}
    token = {"default": '"p"', "sensitive": rng.choice(["", "", "true"])}
    module = Sketch({"disk": disk, "token": token}, aliases=rng.choice([[], [], [""], ["x"], ["", "x"]]))
    for number in range(rng.randint(1, 2) if depth else rng.randint(2, 3)):
        module.resources.append(resource(rng, f"r{number}", module.resources))
        if "x" in module.aliases and chance(rng, 0.5):
            module.resources[-1].arguments["provider"] = provider("x")
    module.output = {"value": rng.choice(["var.disk", "var.token"]), "sensitive": "true"}
    if chance(rng, [0.6, 0.25, 0][depth]):
        passed = module.passed(rng) if chance(rng, 0.6) else ""
        arguments = {"token": rng.choice(["", "var.token"]), "disk": rng.choice(["", "{}"]), "providers": passed}
        module.call = Call("m", repeat(rng), sketch(rng, depth + 1), arguments)
    return module
