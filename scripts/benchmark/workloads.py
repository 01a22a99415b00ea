"""Repositories of any size that both Terraform and tfwave can plan."""

import json
from collections.abc import Callable
from pathlib import Path
from random import Random

from benchmark.templates import AWS_APP, AWS_ROOT, MODULES, S3_ROOT, STACK
from generator.expressions import chance

WORDS = ["api", "web", "auth", "billing", "search", "ledger", "mail", "audit", "export", "intake", "report", "notify"]


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text.lstrip("\n"), encoding="utf-8")


def _spec(rng: Random) -> str:
    fields: dict[str, object] = {"ports": rng.sample([80, 443, 5432, 6379, 8080, 8443], rng.randint(1, 2))}
    if chance(rng, 0.7):
        fields["replicas"] = rng.randint(1, 5)
    if chance(rng, 0.5):
        fields["memory"] = 128 * rng.randint(1, 32)
    if chance(rng, 0.6):
        fields["queues"] = rng.sample(WORDS, rng.randint(1, 3))
    if chance(rng, 0.5):
        fields["tags"] = {"owner": f"squad{rng.randrange(999)}", "retention": str(rng.randint(1, 14))}
    return "{ " + ", ".join(f"{k} = {json.dumps(v)}" for k, v in fields.items()) + " }"


def _stack(root: Path, modules: str, team: str, services: int, rng: Random) -> None:
    zones = json.dumps([f"eu-west-1{z}" for z in "abc"[: rng.randint(2, 3)]])
    _write(root / "main.tf", STACK.format(modules=modules, octet=rng.randrange(256), zones=zones))
    _write(root / "variables.tf", 'variable "team" { type = string }\nvariable "env" { type = string }\n')
    _write(root / "terraform.tfvars", f'team = "{team}"\nenv  = "{rng.choice(["dev", "stage", "prod"])}"\n')
    rows = "".join(f"    {rng.choice(WORDS)}_{i} = {_spec(rng)}\n" for i in range(services))
    _write(root / "services.tf", f"locals {{\n  services = {{\n{rows}  }}\n}}\n")


def _library(out: Path) -> None:
    for name, text in MODULES.items():
        _write(out / "modules" / name / "main.tf", text)


def monorepo(out: Path, size: int, rng: Random) -> None:
    """Write `size` roots under live/, each different, that call the modules under modules/."""
    _library(out)
    for i in range(size):
        root = out / "live" / f"team{i:05}"
        _stack(root, "../../modules", f"{rng.choice(WORDS)}{i}", rng.randint(4, 14), rng)


def fanout(out: Path, size: int, rng: Random) -> None:
    """Write one root: a module with `size` instances, each with nested modules."""
    _library(out)
    _stack(out, "./modules", "platform", size, rng)


def crossref(out: Path, size: int, rng: Random) -> None:
    """Write one root: three resources of `size` instances that index one another by key."""
    _write(out / "users.json", json.dumps({f"user{i}": rng.sample(WORDS, 2) for i in range(size)}))
    _write(
        out / "main.tf",
        """
locals { users = jsondecode(file("${path.module}/users.json")) }
resource "terraform_data" "user" {
  for_each = local.users
  input    = { name = each.key, groups = join(",", each.value) }
}
resource "terraform_data" "key" {
  for_each = local.users
  input    = { user = terraform_data.user[each.key].id }
}
resource "terraform_data" "grant" {
  for_each = terraform_data.key
  input    = { key = each.value.id, groups = terraform_data.user[each.key].input.groups }
}
""",
    )


def calls(out: Path, size: int, rng: Random) -> None:
    """Write one root: `size` separate calls of a module that has 60 variables."""
    variables = "".join(f'variable "v{i}" {{\n  type    = string\n  default = "d{i}"\n}}\n' for i in range(60))
    used = ", ".join(f"var.v{i}" for i in range(60))
    _write(
        out / "modules/unit/main.tf",
        variables + f'resource "terraform_data" "unit" {{ input = sha1(join("/", [{used}])) }}\n',
    )
    _write(
        out / "main.tf",
        "".join(
            f'module "m{i}" {{\n  source = "./modules/unit"\n  v{rng.randrange(60)} = "x{i}"\n}}\n' for i in range(size)
        ),
    )


def chain(out: Path, size: int, rng: Random) -> None:
    """Write one root: `size` locals, each using the one before, which is the worst case for waves."""
    links = "".join(f"  l{i} = (local.l{i - 1} * {rng.randint(2, 9)} + {i}) % 1009\n" for i in range(1, size))
    _write(
        out / "main.tf",
        f'locals {{\n  l0 = 1\n{links}}}\nresource "terraform_data" "end" {{ count = local.l{size - 1} % 5 + 1 }}\n',
    )


def aws(out: Path, size: int, rng: Random, *, own_tags: bool = False) -> None:
    """Write `size` roots under live/ that share two configurations of the AWS provider."""
    _write(out / "modules/app/main.tf", AWS_APP)
    for i in range(size):
        name = f"team{i:05}"
        _write(
            out / "live" / name / "main.tf",
            AWS_ROOT.format(
                name=name,
                region=("eu-west-1", "us-east-1")[i % 2],
                owner=name if own_tags else "platform",
                octet=i % 256,
                ports=rng.sample([80, 443, 5432, 8080], 2),
                logs=json.dumps(rng.sample(WORDS, 4)),
            ),
        )


def aws_tags(out: Path, size: int, rng: Random) -> None:
    """Write the same, but with default_tags of its own for each root, as in many real monorepos."""
    aws(out, size, rng, own_tags=True)


def states(out: Path, size: int, _: Random) -> None:
    """Write `size` roots under live/ with next to nothing in them, whose states are in S3."""
    for i in range(size):
        _write(out / "live" / f"team{i:05}" / "main.tf", S3_ROOT.format(name=f"team{i:05}"))


CLOUD_SHAPES = {aws.__name__, aws_tags.__name__}
SHAPES: dict[str, Callable[[Path, int, Random], None]] = {
    shape.__name__: shape for shape in (monorepo, fanout, crossref, calls, chain, aws, aws_tags, states)
}
