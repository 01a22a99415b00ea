"""JSON that keeps every digit of a number."""

import json
from decimal import Decimal
from typing import Any

Object = dict[str, Any]


def loads(text: str) -> Object:
    """Parse a JSON object, with fractions as decimals."""
    parsed: Object = json.loads(text, parse_float=Decimal)
    return parsed


def dumps(value: object) -> str:
    """Write JSON on one line."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{dumps(key)}: {dumps(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(dumps, value)) + "]"
    return str(value) if isinstance(value, Decimal) else json.dumps(value, ensure_ascii=False)


def dumps_by_entry(answer: Object) -> str:
    """Write JSON with a line for each entry of the top two levels."""

    def entries(value: object) -> str:
        if not isinstance(value, dict) or not value:
            return dumps(value)
        return "{\n" + ",\n".join(f"  {dumps(key)}: {dumps(item)}" for key, item in value.items()) + "\n }"

    return "{\n" + ",\n".join(f" {dumps(key)}: {entries(item)}" for key, item in answer.items()) + "\n}\n"


def difference(want: object, got: object, at: str = "") -> str | None:
    """Describe the first place where two JSON values differ. `true` is not `1`."""
    if isinstance(want, dict) and isinstance(got, dict):
        return next(filter(None, (_entry_difference(want, got, key, at) for key in want | got)), None)
    if isinstance(want, list) and isinstance(got, list) and len(want) == len(got):
        pairs = enumerate(zip(want, got, strict=True))
        return next(filter(None, (difference(*pair, f"{at}/{index}") for index, pair in pairs)), None)
    if want == got and isinstance(want, bool) == isinstance(got, bool):
        return None
    return f"{at}: want {dumps(want)}, got {dumps(got)}"


def _entry_difference(want: Object, got: Object, key: str, at: str) -> str | None:
    if key not in got:
        return f"{at}/{key}: missing {dumps(want[key])}"
    if key not in want:
        return f"{at}/{key}: unexpected {dumps(got[key])}"
    return difference(want[key], got[key], f"{at}/{key}")
