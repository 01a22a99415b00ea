"""Comparisons that need no peer. Each names some commands, and the first is the one that the others are held to."""

from collections.abc import Callable

Commands = dict[str, list[str]]


def text(tfwave: list[str]) -> Commands:
    """Plan as JSON, and as text."""
    return {"JSON": [*tfwave, "plan", "--json"], "text": [*tfwave, "plan"]}


def parts(tfwave: list[str]) -> Commands:
    """Plan with the whole engine, and then without each of its parts in turn."""
    plan = [*tfwave, "plan", "--json"]
    removed = {"everything": "", "no kernels": "kernels", "no dictionaries": "dictionaries", "no batches": "batches"}
    return {name: ["env", f"TFWAVE_BENCH_WITHOUT={part}", *plan] for name, part in removed.items()}


def threads(tfwave: list[str]) -> Commands:
    """Plan on every core, and on one."""
    return {"every core": [*tfwave, "plan", "--json"], "one thread": [*tfwave, "plan", "--json", "--jobs=1"]}


def reading(tfwave: list[str]) -> Commands:
    """Read every configuration file, and expand every root."""
    read = ["sh", "-c", "find . -name '*.tf' -print0 | xargs -0 cat"]
    return {"find and cat": read, "expand": [*tfwave, "expand", "--json"]}


COMPARISONS: dict[str, Callable[[list[str]], Commands]] = {
    each.__name__: each for each in (text, parts, threads, reading)
}
