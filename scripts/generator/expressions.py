"""Well-typed random expressions over the names in scope."""

import re
from dataclasses import dataclass
from enum import Enum, Flag, auto
from random import Random


class Kind(Enum):
    """The types that expressions have, each with its constraint."""

    STR = "string"
    NUM = "number"
    BOOL = "bool"
    LIST = "list(string)"
    MAP = "map(string)"
    OBJ = "object({ name = string, size = optional(number, 1) })"


class Taint(Flag):
    """What a value may hold, and so where it can be used."""

    NONE = 0
    UNKNOWN = auto()
    SENSITIVE = auto()
    ANY = UNKNOWN | SENSITIVE


@dataclass(frozen=True)
class Term:
    """An expression. It is never null, and it is safe to put an operator or a traversal after it."""

    text: str
    kind: Kind
    taint: Taint = Taint.NONE


LITERALS = {
    Kind.STR: ['"a"', '"b"', '"c"', '"web"', '"x-y"', '""', '"1"'],
    Kind.NUM: ["(0)", "(1)", "(2)", "(3)", "(2)", "(1)"],
    Kind.BOOL: ["true", "false", "true"],
    Kind.LIST: ['["a"]', '["a", "b"]', '["b", "c", "a"]', "[]", 'tolist(["c", "a"])'],
    Kind.MAP: ['{ a = "x" }', '{ a = "y", b = "x" }', "{}", 'tomap({ b = "z", c = "x" })'],
    Kind.OBJ: ['{ name = "a", size = 1 }', '{ name = "b", size = 2 }'],
}

# Each <KIND> is a hole for a smaller expression. Numbers stay whole and are never negative.
FORMS = {
    Kind.STR: [
        '"${<STR>}-${<NUM>}"',
        '"p-${<STR>}"',
        '"%{if <BOOL>}y%{else}${<STR>}%{endif}"',
        '"[%{for s in <LIST>}${s};%{endfor}]"',
        "upper(<STR>)",
        'join(",", <LIST>)',
        'format("%s/%02d", <STR>, <NUM>)',
        'coalesce(<BOOL> ? null : <STR>, "none")',
        'lookup(<MAP>, "a", <STR>)',
        "try(<MAP>[<STR>], <STR>)",
        "try(<LIST>[<NUM>], <STR>)",
        'element(concat(<LIST>, ["z"]), <NUM>)',
        "<OBJ>.name",
        "jsonencode(<MAP>)",
        "substr(md5(<STR>), 0, 4)",
        "tostring(<NUM>)",
        'replace(<STR>, "a", <STR>)',
    ],
    Kind.NUM: [
        "(<NUM> + <NUM>)",
        "(<NUM> * <NUM> % 4)",
        "length(<LIST>)",
        "length(<MAP>)",
        "length([<STR>, <STR>])",
        "min(length(<STR>), 3)",
        "max(<NUM>, <NUM>)",
        "<OBJ>.size",
        "(<BOOL> ? 1 : 0)",
    ],
    Kind.BOOL: [
        "(<STR> == <STR>)",
        '(<STR> != "")',
        "(<STR> != null)",
        "((<BOOL> ? null : <STR>) == null)",
        "(<NUM> < <NUM>)",
        "(<NUM> >= 0)",
        "(<BOOL> && <BOOL>)",
        "(<BOOL> || <BOOL>)",
        "(!<BOOL>)",
        "(<OBJ> == <OBJ>)",
        "contains(<LIST>, <STR>)",
        'startswith(<STR>, "p-")',
        "can(<MAP>.a)",
        'alltrue([for s in <LIST> : s != "b"])',
    ],
    Kind.LIST: [
        "[<STR>]",
        "[<STR>, <STR>]",
        "tolist([<STR>, <STR>])",
        "concat(<LIST>, <LIST>)",
        "compact([<STR>, <BOOL> ? null : <STR>])",
        "distinct(<LIST>)",
        "flatten([<LIST>, [<STR>]])",
        "keys(<MAP>)",
        "values(<MAP>)",
        "sort(<LIST>)",
        "tolist(toset(<LIST>))",
        'split("-", <STR>)',
        '[for s in <LIST> : "${s}${<NUM>}"]',
        "[for s in <LIST> : s if s != <STR>]",
        "([<OBJ>, <OBJ>][*].name)",
    ],
    Kind.MAP: [
        "{ a = <STR> }",
        "{ a = <STR>, b = <STR> }",
        "tomap({ b = <STR>, c = <STR> })",
        "{ (<STR>) = <STR> }",
        "merge(<MAP>, <MAP>)",
        "merge(<MAP>, <BOOL> ? { c = <STR> } : null)",
        '{ for i, s in <LIST> : "k${i}" => s }',
        "{ for s in toset(<LIST>) : s => <STR> }",
        "{ for k, v in <MAP> : k => upper(v) if k != <STR> }",
        'zipmap(["a", "b"], [<STR>, <STR>])',
    ],
    Kind.OBJ: ["{ name = <STR>, size = <NUM> }", "merge(<OBJ>, { size = <NUM> })"],
}
HOLE = re.compile(r"<([A-Z]+)>")


def chance(rng: Random, probability: float) -> bool:
    """Toss a weighted coin."""
    return rng.random() < probability


def generate(rng: Random, scope: list[Term], kind: Kind, allowed: Taint = Taint.ANY, depth: int = 2) -> Term:
    """Make an expression of `kind` whose taint is within `allowed`."""
    if depth == 0 or chance(rng, 0.3):
        usable = [term for term in scope if term.kind == kind and term.taint in allowed]
        return rng.choice(usable) if usable and chance(rng, 0.75) else Term(rng.choice(LITERALS[kind]), kind)
    taint = Taint.NONE
    if Taint.SENSITIVE in allowed and chance(rng, 0.05):
        form, taint = f"sensitive(<{kind.name}>)", Taint.SENSITIVE
    elif chance(rng, 0.15):
        form = f"(<BOOL> ? <{kind.name}> : <{kind.name}>)"
    else:
        form = rng.choice(FORMS[kind])

    def fill(hole: re.Match[str]) -> str:
        nonlocal taint
        part = generate(rng, scope, Kind[hole[1]], allowed, depth - 1)
        taint |= part.taint
        return part.text

    return Term(HOLE.sub(fill, form), kind, taint)
