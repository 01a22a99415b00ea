"""Writing Terraform's answers into case files."""

import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from conformance import terraform
from conformance.answers import document_answer, error_answer, expr_answer, place, plan_answer
from conformance.cases import EXPECTED, STATE, Archive, Files, expr_file, lines_of, prelude_for, write_tree
from conformance.exact_json import Object, dumps, dumps_by_entry, loads

EXPRESSIONS_PER_PLAN = 120


def record(paths: list[Path]) -> bool:
    """Record each file, and say whether Terraform answered them all."""
    with ThreadPoolExecutor(2) as pool:
        recorded = list(pool.map(_record_file, paths))
    return all(recorded)


def _record_file(path: Path) -> bool:
    try:
        summary = _record_plan(path) if path.suffix == ".txtar" else _record_exprs(path)
    except terraform.NoAnswerError as error:
        print(f"{path.name}: NOT RECORDED: {error}")
        return False
    print(f"{path.name}: {summary}")
    return True


def _record_plan(path: Path) -> str:
    archive = Archive.read(path)
    archive.sections.pop(EXPECTED, None)
    with tempfile.TemporaryDirectory() as scratch:
        before, root = Path(scratch, "before"), Path(scratch, "root")
        if archive.before() and STATE not in archive.sections:
            write_tree(before, archive.before())
            commands = [["init"], ["apply", "-auto-approve"], *archive.options("then")]
            archive.sections[STATE] = terraform.state_after(before, commands, terraform.program_for(archive.before()))
        write_tree(root, archive.root())
        args = archive.option("answer-from") or archive.option("args")
        reply = terraform.init_and_plan(root, args, terraform.program_for(archive.root()))
    if reply.plan:
        answer = (document_answer if archive.option("compare") == ["document"] else plan_answer)(reply.plan)
        changes = reply.plan.get("resource_changes", [])
        told = ", ".join(f"{'/'.join(change['change']['actions'])} {change['address']}" for change in changes)
    else:
        answer = error_answer(reply.errors)
        told = dumps(answer["errors"])
    archive.sections[EXPECTED] = dumps_by_entry(answer)
    archive.write(path)
    return f"{answer['outcome']}: {told[:200]}"


def _record_exprs(path: Path) -> str:
    sources = [loads(line)["expr"] if line.startswith('{"expr":') else line for line in lines_of(path)]
    exprs = [(f"e{number}", expr) for number, expr in enumerate(dict.fromkeys(sources))]
    answers: dict[str, Object] = {}
    for start in range(0, len(exprs), EXPRESSIONS_PER_PLAN):
        answers |= _answer_exprs(prelude_for(path), exprs[start : start + EXPRESSIONS_PER_PLAN])
    rows = [dumps({"expr": expr} | answers[name]) + "\n" for name, expr in exprs if name in answers]
    path.write_text("".join(rows), encoding="utf-8")
    return f"{len(answers)} expressions, {sum(answer['outcome'] == 'error' for answer in answers.values())} errors"


def _answer_exprs(prelude: Files, exprs: list[tuple[str, str]]) -> dict[str, Object]:
    """Plan the expressions together, and again without those that fail."""
    if not exprs:
        return {}
    reply = _plan_exprs(prelude, exprs)
    if reply.plan:
        return {name: expr_answer(reply.plan, name) for name, _ in exprs}
    summaries = {place(error).split(".tf")[0]: error["summary"] for error in reply.errors}
    if failed := {name: {"outcome": "error", "summary": summaries[name]} for name, _ in exprs if name in summaries}:
        return failed | _answer_exprs(prelude, [(name, expr) for name, expr in exprs if name not in failed])
    # Terraform itself broke: halve until the expression is found, and drop it.
    if len(exprs) == 1:
        print(f"  dropped, Terraform has no answer: {exprs[0][1]}")
        return {}
    return _answer_exprs(prelude, exprs[: len(exprs) // 2]) | _answer_exprs(prelude, exprs[len(exprs) // 2 :])


def _plan_exprs(prelude: Files, exprs: list[tuple[str, str]]) -> terraform.Reply:
    files = {f"{name}.tf": expr_file(name, expr) for name, expr in exprs}
    with tempfile.TemporaryDirectory() as scratch:
        write_tree(Path(scratch), prelude | files)
        try:
            return terraform.init_and_plan(Path(scratch), [], terraform.program_for(prelude))
        except (terraform.NoAnswerError, ValueError):
            return terraform.Reply()
