use expect_test::expect;
use tfwave_core::arena::Arenas;
use tfwave_loader::{Loaded, Loader, VariableFlag};

use crate::fixture::{Fixture, show};

fn given(loaded: &Loaded<'_>) -> String {
    let variables = loaded.tree.module.declared.variables.iter();
    variables
        .filter_map(|(id, variable)| Some(format!("{} = {}\n", variable.name, show(loaded.variables[id]?.value))))
        .collect()
}

fn flag(name: &str, text: &str) -> VariableFlag {
    VariableFlag::Value { name: name.to_owned(), text: text.to_owned() }
}

#[test]
fn each_source_beats_those_before_it() {
    let names = ["a", "b", "c", "d", "e", "f", "g", "h", "i"];
    let set_from = |first: usize, value: &str| {
        names[first..].iter().map(|name| format!("{name} = \"{value}\"\n")).collect::<String>()
    };
    let json = names[2..].iter().map(|name| format!("\"{name}\": \"json\"")).collect::<Vec<_>>().join(",");
    let mut fixture = Fixture::new(
        "#- tfwave.toml\n[[roots]]\nmatch = 'r'\nvar_files = ['../listed']\n[roots.vars]\nunused = 1\nf = 'toml'\ng = 'toml'",
    );
    fixture.write("r/main.tf", names.map(|name| format!("variable \"{name}\" {{}}\n")).concat());
    names.iter().for_each(|name| fixture.set(&format!("TF_VAR_{name}"), "environment"));
    fixture.write("r/terraform.tfvars", set_from(1, "tfvars"));
    fixture.write("r/terraform.tfvars.json", format!("{{{json}}}"));
    fixture.write("r/1.auto.tfvars", set_from(3, "auto"));
    fixture.write("listed", set_from(4, "listed"));
    fixture.write("r/flagged", set_from(7, "file flag"));
    fixture.inputs.variables = vec![
        flag("g", "first flag"),
        flag("h", "first flag"),
        VariableFlag::File("flagged".into()),
        flag("i", "last flag"),
    ];
    expect![[r#"
        r: a = "environment"
        r: b = "tfvars"
        r: c = "json"
        r: d = "auto"
        r: e = "listed"
        r: f = "toml"
        r: g = "first flag"
        r: h = "file flag"
        r: i = "last flag"
    "#]]
    .assert_eq(&fixture.load(given));
}

#[test]
fn text_is_an_expression_only_for_a_type_that_is_not_primitive() {
    let mut fixture = Fixture::new(
        r#"
#- main.tf
variable "untyped" {}
variable "number" { type = number }
variable "list" { type = list(number) }
variable "any" { type = any }
"#,
    );
    fixture.set("TF_VAR_list", "overridden, so never parsed");
    fixture.inputs.variables =
        vec![flag("untyped", "[1]"), flag("number", "1"), flag("list", "[1, 2]"), flag("any", "{a = true}")];
    expect![[r#"
        .: any = {a=true}
        .: list = [1 2]
        .: number = "1"
        .: untyped = "[1]"
    "#]]
    .assert_eq(&fixture.load(given));
    fixture.inputs.variables.push(flag("any", "word"));
    expect![[r#"
        .: Error at <value for var.any>:1: Reference not allowed
    "#]]
    .assert_eq(&fixture.load(given));
}

#[test]
fn messages_about_files_of_values_quote_no_line() {
    let mut fixture = Fixture::new(
        r#"
#- broken/main.tf
#- broken/terraform.tfvars
password = "secret" oops
#- broken/x.tfvars
#- extra/main.tf
#- extra/x.tfvars
password = "secret"
#- missing/main.tf
"#,
    );
    fixture.inputs.variables = vec![VariableFlag::File("x.tfvars".into())];
    expect![[r#"
        broken: Error at terraform.tfvars:1: Syntax error
        extra: Warning at x.tfvars:1: Value for an undeclared variable
        missing: Error at x.tfvars:1: Unreadable file
    "#]]
    .assert_eq(&fixture.load(given));
}

#[test]
fn a_flag_is_undeclared_only_if_no_root_declares_it() {
    let mut fixture = Fixture::new("#- a/main.tf\n# ghost\n#- b/main.tf\nvariable \"real\" {}");
    fixture.inputs.variables = vec![flag("real", "1"), flag("ghost", "1")];
    let repository = fixture.repository();
    let arenas = Arenas::default();
    let loader = Loader::new(&arenas, &repository, fixture.inputs.clone());
    let errors = loader.undeclared_flags(&repository.discover(&[], None).unwrap());
    assert!(matches!(&*errors, [error] if error.detail.contains("ghost")));
}
