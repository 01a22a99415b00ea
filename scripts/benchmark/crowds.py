"""Roots that have very many of one thing, each as it is first applied and after an edit."""

from collections.abc import Callable

Files = dict[str, str]


def _each(size: int, template: str) -> str:
    """Repeat `template` as lines, with the line's number for `@`."""
    return "".join(template.replace("@", str(number)) + "\n" for number in range(size))


def blocks(size: int, *, edited: bool) -> Files:
    """Write variables, locals, resources and outputs. The edit replaces every resource."""
    block = (
        f'variable "v@" {{ default = {int(edited)} }}\nlocals {{ l@ = var.v@ }}\n'
        'resource "terraform_data" "r@" { triggers_replace = local.l@ }\n'
        'output "o@" { value = terraform_data.r@.id }'
    )
    return {"main.tf": _each(size, block)}


def ignores(size: int, *, edited: bool) -> Files:
    """Write an `ignore_changes` entry for each key of one map. The edit changes them all."""
    entries = _each(size, f'k@ = "{edited}"')
    ignored = _each(size, 'input["k@"],')
    lifecycle = f"lifecycle {{\nignore_changes = [\n{ignored}]\n}}"
    return {"main.tf": f'resource "terraform_data" "r" {{\ninput = tomap({{\n{entries}}})\n{lifecycle}\n}}\n'}


def triggers(size: int, *, edited: bool) -> Files:
    """Write instances that each watch the whole of another resource. The edit changes its last instance."""
    watched = f"count = {size}\ninput = count.index == {size - 1} && {str(edited).lower()}"
    watcher = f"count = {size}\nlifecycle {{ replace_triggered_by = [terraform_data.a] }}"
    return {
        "main.tf": f'resource "terraform_data" "a" {{\n{watched}\n}}\nresource "terraform_data" "b" {{\n{watcher}\n}}\n'
    }


def providers(size: int, *, edited: bool) -> Files:
    """Write provider configurations that are all passed to one module. The edit removes what uses them."""
    passed = _each(size, "terraform.a@ = terraform.a@")
    call = f'module "m" {{\nsource = "./m"\nproviders = {{\n{passed}}}\n}}\n'
    aliases = _each(size, "terraform.a@,")
    requirement = f'source = "terraform.io/builtin/terraform"\nconfiguration_aliases = [\n{aliases}]'
    users = "" if edited else _each(size, 'resource "terraform_data" "r@" { provider = terraform.a@ }')
    return {
        "main.tf": _each(size, 'provider "terraform" { alias = "a@" }') + call,
        "m/main.tf": f"terraform {{\nrequired_providers {{\nterraform = {{\n{requirement}\n}}\n}}\n}}\n{users}",
    }


def order(size: int, *, edited: bool) -> Files:
    """Write a chain of locals behind one resource. The edit replaces it, and adds resources that read the last."""
    chain = "".join(f"l{number + 1} = local.l{number}\n" for number in range(size))
    readers = _each(size if edited else 0, f'resource "terraform_data" "r@" {{ input = local.l{size} }}')
    first = f'resource "terraform_data" "first" {{ triggers_replace = {int(edited)} }}\n'
    return {"main.tf": f"{first}locals {{\nl0 = terraform_data.first.id\n{chain}}}\n{readers}"}


def removed(size: int, *, edited: bool) -> Files:
    """Write resources. The edit puts a `removed` block in the place of each."""
    block = "removed { from = terraform_data.r@ }" if edited else 'resource "terraform_data" "r@" {}'
    return {"main.tf": _each(size, block)}


def moved(size: int, *, edited: bool) -> Files:
    """Write resources. The edit renames each with a `moved` block, and imports as many more."""
    edit = (
        'resource "terraform_data" "s@" {}\nmoved {\nfrom = terraform_data.r@\nto = terraform_data.s@\n}\n'
        'resource "terraform_data" "i@" {}\nimport {\nto = terraform_data.i@\nid = "i@"\n}'
    )
    return {"main.tf": _each(size, edit if edited else 'resource "terraform_data" "r@" {}')}


CROWDS: dict[str, Callable[..., Files]] = {
    crowd.__name__: crowd for crowd in (blocks, ignores, triggers, providers, order, removed, moved)
}
