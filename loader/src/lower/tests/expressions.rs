use expect_test::expect;
use tfwave_core::arena::Arenas;
use tfwave_core::ir::SourceFile;

use super::{check, describe, lowered, print};
use crate::lower;

#[test]
fn operators_bind_by_precedence_and_from_the_left() {
    check(
        r#"
locals {
  a = 1 - 2 - 3 * 4 % 5
  b = !path.root || 1 < 2 == true && false
  c = true ? false ? 1 : 2 : path.root ? 3 : 4
  d = (1 + # comment
       2) /* comment */ / -path.root[0]
}"#,
        expect![[r#"
            a = (Subtract (Subtract 1 2) (Modulo (Multiply 3 4) 5))
            b = (Or (Not Path(Root)) (And (Equal (Less 1 2) true) false))
            c = (if true (if false 1 2) (if Path(Root) 3 4))
            d = (Divide (Add 1 2) (Negate Path(Root)[0]))
        "#]],
    );
}

#[test]
fn constants_fold_but_calls_and_references_stay() {
    check(
        r#"
locals {
  a = [1, -2.5, { b = "x${1}", "a" : null, (1) = !true }]
  b = { z = path.root, a = [1], null = 2 }
  c = { a = path.root, a = 2 }
  d = [core::upper("a"), max([1]...), try(nope(), 1), can(1), convert(1, list(string)), true ? 1 : path.cwd]
  e = ["a${null}", { path.root = 1 }, templatestring("x", {})]
}"#,
        expect![[r#"
            a = [1 -2.5 {1=false a=null:any b="x1"}]
            b = (object ["a", "null", "z"] [1] 2 Path(Root))
            c = (computed "a" Path(Root) "a" 2)
            d = (tuple (upper "a") (max [1]...) (try <Unknown function> 1) (can 1) (convert 1 null:list(string)) (if true 1 Path(Cwd)))
            e = (tuple (template "a" null:any) (computed <Ambiguous key> 1) <Invalid function call>)
        "#]],
    );
}

#[test]
fn a_dotted_splat_stops_at_brackets_and_a_full_one_does_not() {
    check(
        r#"
locals {
  a = path.root.*.a.0[1]
  b = path.root[*].a[1]
  c = [for k, v in [] : v[*].a[*][k] if k]
  d = { for var in [] : var.x => [for var in var : var]... }
}"#,
        expect![[r#"
            a = (splat Path(Root) Value0.a[0])[1]
            b = (splat Path(Root) Value0.a[1])
            c = (for [] if=Key0 value=(splat Value0 (splat Value1.a Value2[Key0])))
            d = (for [] key=Value0.x value=(for Value0 value=Value1)...)
        "#]],
    );
}

#[test]
fn templates_strip_and_escape_as_terraform_does() {
    check(
        r#"
locals {
  a = "\u00e9\n\"\\ $${x} $$${y} %%{z} $ %"
  b = "${path.root}"
  c = " a ${~ path.root ~} b %{ if true }t%{ else }f%{ endif }%{ for x in [] ~} ${x}%{ endfor }"
  d = <<-END
      one ${1 ~}
      two \n $${x}

        three
    END
  e = [<<END
END2
END
  ]
}"#,
        expect![[r#"
            a = "é\n\"\\ ${x} $${y} %{z} $ %"
            b = Path(Root)
            c = (template " a" Path(Root) "b " (if true "t" "f") (join (for [] value=(template "" Value0))))
            d = "one 1      two \\n ${x}\n\n  three\n"
            e = ["END2\n"]
        "#]],
    );
}

#[test]
fn json_strings_are_templates_except_in_constants() {
    check(
        r#"#- main.tf.json
{"//": "comment",
 "variable": {"v": {"type": "map(string)", "default": {"${k}": "${v}\ud83d\ude00"}}},
 "locals": [{"a": "${var.v}"}, {"b": {"//": -1.5e1, "k${local.a}": ["$${x}", null]}}]}"#,
        expect![[r#"
            var.v map(string) {${k}="${v}😀"}
            a = Variable(var0)
            b = (computed "//" -15 (template "k" Local(local0)) ["${x}" null:any])
        "#]],
    );
}

#[test]
fn line_endings_and_a_byte_order_mark_change_nothing() {
    let text = "# c\nlocals {\n  größe = [\n1, // c\n  ]\n\n  b = { a = 1 # c\n b = local.größe }\n}\nlocals { c = 1 }";
    assert!(lowered(text).contains("größe = [1]"));
    assert_eq!(lowered(&format!("\u{feff}{}", text.replace('\n', "\r\n"))), lowered(text));
}

#[test]
fn a_template_file_lists_its_free_names() {
    let arenas = Arenas::default();
    let snippet = lower::template(&arenas.lend(), "\"${b}\" %{ for x in a ~}\n${x}${b.c}%{ endfor }\\n").unwrap();
    assert_eq!(snippet.inputs.rows, ["b", "a"]);
    expect![[r#"(template "\"" Variable(var0) "\" " (join (for Variable(var1) value=(template "" Value0 Variable(var0).c))) "\\n")"#]].assert_eq(&print::expr(&snippet.code, snippet.expr));
}

#[test]
fn values_for_variables_are_constants_and_errors_hide_their_line() {
    let arenas = Arenas::default();
    let read = |name, text| match lower::assignments(&arenas.lend(), &SourceFile { name, text }) {
        Ok(values) => values.iter().map(|(name, value, _)| format!("{name} = {}\n", print::value(*value))).collect(),
        Err(errors) => {
            assert!(errors.iter().all(|error| error.place.as_ref().is_some_and(|place| place.line_text.is_empty())));
            errors.iter().map(describe).collect::<String>()
        }
    };
    let results = [
        read("a.tfvars", "b = [for x in [1, 2] : x * 2]\na = true ? 1 : nope"),
        read("a.tfvars.json", r#"{"a": "${x}", "//": 1}"#),
        read("a.tfvars", "a = secret\nb = upper(\"secret\")\ntags {}\nvariable \"v\" {}"),
        read("a.tfvars", "a = \"secret"),
    ];
    expect![[r#"
        a = 1
        b = [2 4]
        a = "${x}"
        a.tfvars:1:5 Reference not allowed: Only a literal value can go here. Text goes in quotes.
        a.tfvars:2:5 Function call not allowed: Only a literal value can go here.
        a.tfvars:3:1 Unsupported block: Only an argument can go here. To set a map, write `tags = { ... }`, with `=`.
        a.tfvars:4:1 Variable declared in a file of values: Declare it in a `.tf` file. Here, write `v = <value>`.
        a.tfvars:1:12 Unclosed string: A quoted string must end on its own line. Add the `"`, or use `\n` or a heredoc.
    "#]]
    .assert_eq(&results.concat());
    assert_eq!(print::value(lower::constant(&arenas.lend(), "{ a = 1 + 1 }\n").unwrap()), "{a=2}");
}

#[test]
fn an_outline_reads_both_syntaxes() {
    let native = "terraform {\n cloud {}\n}\nmodule \"a\" { source = \"./a\" }\nmodule \"b\" { source = var.b }";
    let json = r#"{"provider": {"aws": {}}, "module": {"a": {"source": "./a"}}}"#;
    let module_sources = vec!["./a".to_owned()];
    assert_eq!(
        lower::outline(&SourceFile { name: "a.tf", text: native }, &Default::default()),
        lower::Outline { has_backend: true, has_provider: false, module_sources: module_sources.clone() }
    );
    assert_eq!(
        lower::outline(&SourceFile { name: "a.tf.json", text: json }, &Default::default()),
        lower::Outline { has_backend: false, has_provider: true, module_sources }
    );
}
