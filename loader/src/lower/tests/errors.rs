//! Each error is on the line where Terraform puts it.

use expect_test::expect;

use super::{check, check_each};

#[test]
fn syntax_errors_name_their_cause() {
    check_each(
        &[
            "locals {\n  a = “x”\n}",
            "locals {\n  a = 'x'\n}",
            "locals {\n<<<<<<< HEAD\n}",
            "locals {\n\u{a0}a = 1\n}",
            "locals {\n  a = 1\n",
            "locals {\n  a = [1,\n2",
            "locals {\n  a = [\n1\n2]\n}",
            "locals {\n  a = \"x\n}",
            "locals {\n  a = \"\\d\"\n}",
            "locals {\n  a = ${b}\n}",
            "locals {\n  a = 1 /* x\n}",
            "locals {\n  a = <<E\nx\n}\n",
            "a = <<E\nx\nE",
            "locals {\n  a = <<E \nE\n}",
            "locals {\n  a = \"%{ if true }\"\n}",
            "locals {\n  a = \"%{ endfor }\"\n}",
            "locals {\n  a = b.0.1\n}",
            "locals {\n  a = 1.2.3\n}",
            "locals {\n  a = { for x in y : x }\n}",
            "locals {\n  a = 1\n  a = 2\n}",
            "locals { a = 1, b = 2 }",
            "locals\n{}",
            "#- a.tf.json\n{\"locals\": {\"a\": 1,\n}}",
            "#- a.tf.json\n{\"resource\": {}}",
            "#- a.tf.json\n{\"locals\": {\n\"a\": \"x ${var.nope}\"}}",
        ],
        expect![[r#"
            main.tf:2:7 Curly quote: Replace this typographic quote with a straight one (").
            main.tf:2:7 Wrong kind of quote: Strings are written between double quotes (").
            main.tf:2:1 Merge conflict marker: A merge has left conflict markers in it. Resolve the conflict and remove them.
            main.tf:2:1 Invisible character: This is not an ordinary space. Delete it, or type a space in its place.
            main.tf:1:8 Unclosed bracket: The text ends before this `{` is closed.
            main.tf:2:7 Unclosed bracket: The text ends before this `[` is closed.
            main.tf:4:1 Syntax error: Expected `,` or `]`, but found a number.
            main.tf:2:9 Unclosed string: A quoted string must end on its own line. Add the `"`, or use `\n` or a heredoc.
            main.tf:2:8 Invalid escape: The escapes are \n, \r, \t, \", \uNNNN and \UNNNNNNNN. For a backslash itself, write \\.
            main.tf:2:7 Interpolation outside a string: `${ }` works only inside quotes. Write what it holds.
            main.tf:2:10 Unclosed comment: No `*/` ends the comment that starts here.
            main.tf:5:1 Unclosed heredoc: No line holds only `E`, to end the heredoc that starts on line 2.
            main.tf:3:2 Unclosed heredoc: The closing `E` must be followed by a line ending. Add one at the end of the file.
            main.tf:2:7 Invalid heredoc: Write `<<` or `<<-`, then a name, then end the line with no space.
            main.tf:2:21 Unclosed directive: The template ends here, and still needs a `%{ endif }`.
            main.tf:2:8 Unexpected directive: This `endfor` does not match the directive that is open here.
            main.tf:2:9 Invalid index: Two indexes written with dots read as one number. Use brackets, as in `[0][1]`.
            main.tf:2:7 Invalid number: This is not a number.
            main.tf:2:22 Missing key in `for`: Between `{` and `}`, a `for` gives `key => value`. For a list, use `[` and `]`.
            main.tf:3:3 Argument set twice: `a` is already set above. Keep one of the two.
            main.tf:1:15 Syntax error: Expected `}`, as a block that starts its argument on its first line must end there too, but found `,`.
            main.tf:1:7 Syntax error: Expected `=` for an argument, or `{` for a block, but found the end of the line.
            a.tf.json:1:19 Trailing comma: JSON allows no comma after the last item.
            a.tf.json:1:14 Missing block label: This needs at least one property, whose name is a label of the `resource` block.
            a.tf.json:2:11 Undeclared reference: This module declares no variable `nope`.
        "#]],
    );
}

#[test]
fn references_must_be_declared_and_in_place_even_inside_try() {
    check(
        r#"
variable "region" {}
data "a_b" "c" { count = 1 }
resource "a_b" "d" {
  count = count.index
  a     = try(var.regoin, local.x, module.x, a_b.c, each.key, self.id, word, path.x, terraform.env)
  b     = [data.a_b.c.id, a_b.e[0], data.a_b.scoped]
  provisioner "local-exec" {
    when    = destroy
    command = var.region
  }
}
resource "a_b" "e" {}
check "c" {
  data "a_b" "scoped" {}
  assert {
    condition     = data.a_b.scoped.ok
    error_message = ""
  }
}"#,
        expect![[r#"
            main.tf:4:11 Reference out of place: `count` exists only in the other arguments of a block that sets `count`.
            main.tf:5:15 Undeclared reference: This module declares no variable `regoin`. Did you mean `region`?
            main.tf:5:27 Undeclared reference: This module declares no local value `x`.
            main.tf:5:36 Undeclared reference: This module declares no module `x`.
            main.tf:5:46 Undeclared reference: This module has no `resource "a_b" "c"`. Did you mean `data.a_b.c`?
            main.tf:5:53 Reference out of place: `each` exists only in the other arguments of a block that sets `for_each`.
            main.tf:5:63 Reference out of place: `self` exists only in `provisioner`, `connection` and `postcondition` blocks.
            main.tf:5:72 Invalid reference: Nothing here is called `word`. A resource is written `TYPE.NAME`, and text goes in quotes.
            main.tf:5:78 Invalid reference: `path` has only `module`, `root` and `cwd`.
            main.tf:5:86 Invalid reference: `terraform.env` is now written `terraform.workspace`.
            main.tf:6:12 Missing instance key: `data.a_b.c` is repeated, so pick one instance, as in `data.a_b.c[count.index].id`.
            main.tf:6:27 Unexpected instance key: `a_b.e` has no `count` or `for_each`, so it takes no key.
            main.tf:6:37 Reference out of place: This data source belongs to the check `c`, and can be read only there.
            main.tf:9:15 Reference out of place: A destroy-time provisioner and its connection see only `self`, `count.index`, `each.key`, `path` and `terraform`. Store the value in the resource, and read it through `self`.
        "#]],
    );
}

#[test]
fn old_spellings_are_answered_with_the_new() {
    check(
        r#"
variable "a" { type = "list" }
variable "b" {
  default { k = 1 }
}
module "m" {
  source = "./m"
  tags { n = 1 }
}
resource "a_b" "c" {
  count = a_b.d.count
  lifecycle { ignore_changes = ["*", "rule.0"] }
}
resource "a_b" "d" { count = 1 }"#,
        expect![[r#"
            main.tf:1:23 Invalid type: A type has no quotes. Write `list(string)`, or name another element type.
            main.tf:3:3 Unsupported block: Only an argument can go here. To set a map, write `default = { ... }`, with `=`.
            main.tf:7:3 Unsupported block: Only an argument can go here. To set a map, write `tags = { ... }`, with `=`.
            main.tf:10:11 Invalid reference: A resource has no `count` attribute. Write `length(a_b.d)`.
            main.tf:11:33 Outdated wildcard: To ignore everything, write `ignore_changes = all`.
            main.tf:11:38 Outdated index: Write an index in brackets: `[0]`, not `.0`.
            main.tf:11:38 Outdated quotes: Only Terraform 0.11 needed quotes here. Remove them.
        "#]],
    );
}

#[test]
fn blocks_are_checked_against_their_form() {
    check_each(
        &[
            "resource \"a_b\" \"c\" {}\n#- a.tf\nresource \"a_b\" \"c\" {}",
            "resorce \"a\" \"b\" {}",
            "resource \"a\" {}",
            "output \"1o\" { value = 1 }",
            "output \"o\" { valeu = 1 }",
            "variable \"count\" {}",
            "variable \"v\" {\n  type = number\n  default = \"x\"\n}",
            "variable \"v\" { default = upper(\"x\") }",
            "variable \"v\" { type = list(optional(string)) }",
            "variable \"v\" {\n  validation {\n    condition = true\n    error_message = \"\"\n  }\n}",
            "resource \"a_b\" \"c\" {\n  count = 1\n  for_each = {}\n}",
            "resource \"a_b\" \"c\" { depends_on = [a_b.c.id] }",
            "resource \"a_b\" \"c\" {\n  lifecycle { replace_triggered_by = [path.root] }\n}",
            "resource \"a_b\" \"c\" {\n  dynamic \"d\" { for_each = [] }\n}",
            "resource \"a_b\" \"c\" {\n  provisioner \"local-exec\" {}\n}",
            "terraform { required_version = \"< 1\" }",
            "terraform {\n  required_providers { a = { source = \"a/b/c/d\" } }\n}",
            "moved {\n  from = a.b\n  to = module.c\n}",
            "removed { from = a.b[0] }",
            "import { to = a.b }",
            "#- override.tf\nlocals { a = 1 }",
            "variable \"v\" { default = \"x\" }\n#- override.tf\nvariable \"v\" { type = number }",
        ],
        expect![[r#"
            main.tf:1:1 Duplicate declaration: The resource `a_b.c` is already declared, in a.tf.
            main.tf:1:1 Unsupported block: Terraform has no top-level `resorce` block. Did you mean `resource`?
            main.tf:1:1 Wrong number of labels: This `resource` block takes two labels, its type and its name.
            main.tf:1:8 Invalid name: A name starts with a letter or `_`, and holds only letters, digits, `_` and `-`.
            main.tf:1:1 Missing argument: This `output` block needs `value`.
            main.tf:1:14 Unsupported argument: This `output` block has no argument `valeu`. Did you mean `value`?
            main.tf:1:10 Reserved name: `count` has its own meaning in a `module` block, so no variable can have that name.
            main.tf:3:13 Invalid default: The value does not fit: a number is required, and this string does not spell one.
            main.tf:1:26 Function call not allowed: Only a literal value can go here.
            main.tf:1:28 Invalid type: `optional` applies only to an attribute of an `object`.
            main.tf:3:17 Invalid condition: The condition must test the variable that it belongs to, `var.v`.
            main.tf:3:3 Conflicting arguments: A block can have `count` or `for_each`, but not both.
            main.tf:1:36 Invalid dependency: `depends_on` names a whole resource or module, not one of its attributes.
            main.tf:2:39 Invalid entry in replace_triggered_by: Each entry names a resource or one of its attributes, and a key can use only `count.index` or `each.key`. To follow another value, put it in a `terraform_data` and name that.
            main.tf:2:3 Invalid dynamic block: A `dynamic` block holds `for_each`, perhaps `iterator` and `labels`, and one `content` block.
            main.tf:2:3 Missing argument: This `provisioner` block needs `command`.
            main.tf:1:13 Unsupported Terraform version: No release 1.x of Terraform meets "< 1".
            main.tf:2:39 Invalid provider source: Write `namespace/type` or `host/namespace/type`. The namespace and type hold only letters, digits and single dashes, and the type does not start with `terraform-`.
            main.tf:1:1 Invalid move: `from` and `to` must both be resources, or both be modules.
            main.tf:1:18 Invalid address: A `removed` block names a whole resource or module. Leave out the instance keys.
            main.tf:1:1 Invalid import: An `import` block has either `id` or `identity`.
            override.tf:1:10 Nothing to override: An override file only changes what other files declare, and none declares the local value `a`.
            override.tf:1:1 Invalid default: The value does not fit: a number is required, and this string does not spell one.
        "#]],
    );
}
