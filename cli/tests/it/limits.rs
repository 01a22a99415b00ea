//! Inputs past a limit fail their own root, by the limit's name, in little memory. Large honest ones just work.

use std::process::Command;

use expect_test::expect;
use serde_json::{Value, json};
use tfwave_core::limits::DEFINITIONS;

use crate::fixture::{Repo, Run};

const HEALTHY: &str = "#- healthy/main.tf\nresource \"terraform_data\" \"a\" { count = 2 }\n";

/// Runs `plan --json` with 2 GiB of address space, and with two minutes of processor time in place of for ever.
fn plan_capped(repo: &Repo) -> Run {
    let tfwave = repo.command("plan --json --jobs 2");
    let mut shell = Command::new("sh");
    shell.args(["-c", "ulimit -v 2097152 && ulimit -t 120 && exec \"$@\"", "sh"]);
    shell.arg(tfwave.get_program()).args(tfwave.get_args()).current_dir(repo.path()).env_clear();
    Run::of(shell.envs(tfwave.get_envs().filter_map(|(name, value)| Some((name, value?)))))
}

/// Checks that the root `odd` fails with `words` in its error, and that the root `healthy` is planned.
#[track_caller]
fn check_refused(repo: &Repo, words: &str) {
    let run = plan_capped(repo);
    assert_eq!((run.status, run.statuses()), (1, vec!["healthy: changes".into(), "odd: error".into()]), "{run:?}");
    let [healthy, odd] = &run.lines()[..] else { unreachable!() };
    assert_eq!(healthy["plan"]["resource_changes"].as_array().unwrap().len(), 2);
    let names_it = |error: &Value| error["detail"].as_str().unwrap().contains(words) && error["range"].is_object();
    assert!(odd["diagnostics"].as_array().unwrap().iter().all(names_it), "{words}: {}", odd["diagnostics"]);
}

fn beside_healthy(main: &str) -> Repo {
    Repo::new(&format!("{HEALTHY}#- odd/main.tf\n{main}"))
}

#[track_caller]
fn check_past(limit: &str, main: &str) {
    check_refused(&beside_healthy(main), &format!("limits.{limit} "));
}

fn output(expression: &str) -> String {
    format!("output \"x\" {{\n  value = {expression}\n}}\n")
}

/// `local.l0` is `first`, and each later one is `step` with `@` for the one before.
fn chain(first: &str, step: &str, length: usize) -> String {
    let link = |at: usize| format!("  l{} = {}\n", at + 1, step.replace('@', &format!("local.l{at}")));
    format!("locals {{\n  l0 = {first}\n{}}}\n", (0..length).map(link).collect::<String>())
}

/// Modules `m1` to `mN`, each of which is `calls` with `@` for the source of the next. The root is the first.
fn modules(calls: &str, depth: usize, last: &str) -> String {
    let level =
        |at: usize| format!("{}\n#- modules/m{at}/main.tf\n", calls.replace('@', &format!("../../modules/m{at}")));
    (1..=depth).map(level).collect::<String>().replacen("../../modules/m1\"", "../modules/m1\"", 2) + last
}

fn stored(name: &str, instances: Vec<Value>) -> Value {
    let provider = r#"provider["terraform.io/builtin/terraform"]"#;
    json!({"mode": "managed", "type": "terraform_data", "name": name, "provider": provider, "instances": instances})
}

fn state(root: &str, resources: Vec<Value>) -> String {
    format!("#- {root}/terraform.tfstate\n{}\n", json!({"version": 4, "resources": resources}))
}

fn nest(open: &str, inner: &str, close: &str, depth: usize) -> String {
    format!("{}{inner}{}", open.repeat(depth), close.repeat(depth))
}

#[test]
fn modules_that_call_themselves_or_double() {
    check_past("module_depth", "module \"a\" { source = \"./\" }");
    check_past("module_depth", "module \"a\" { source = \"./\" }\nmodule \"b\" { source = \"./\" }");
    check_past("module_calls", &modules("module \"a\" { source = \"@\" }\nmodule \"b\" { source = \"@\" }", 40, ""));
}

#[test]
fn huge_and_nested_counts() {
    let resource = |count| format!("resource \"terraform_data\" \"a\" {{ count = {count} }}");
    let call = |count| format!("module \"a\" {{\n  source = \"@\"\n  count = {count}\n}}");
    check_past("instances", &resource("1e9"));
    check_past("instances", &resource("1e30"));
    check_past("instances", &modules(&call(2000), 1, &resource("2000")));
    check_past("module_instances", &modules(&call(1000), 3, &resource("1")));
    check_past("module_instances", &modules(&call(2), 40, &resource("1")));
}

#[test]
fn products_and_loops_that_multiply() {
    let thousand = "locals { n = range(1000) }\n";
    check_past("value_size", &(output("length(setproduct(local.n, local.n, local.n))") + thousand));
    let loops = "[for a in range(1000) : [for b in range(1000) : [for c in range(1000) : c if c < 0]]]";
    check_past("iterations", &output(&format!("length({loops})")));
    check_past(
        "iterations",
        &output("length([for a in setproduct(range(300), range(300)) : [for b in range(1000) : 0]])"),
    );
}

#[test]
fn strings_that_double() {
    check_past("value_size", &chain("\"0123456789\"", "\"${@}${@}\"", 64));
    check_past("value_size", &chain("\"0123456789\"", "join(\"\", [@, @, @, @, @, @, @, @])", 64));
    check_past("value_size", &output("indent(1e12, \"a\\nb\")"));
}

#[test]
fn lists_that_double() {
    check_past("value_size", &chain("[1]", "concat(@, @)", 64));
    check_past("value_size", &chain("[1]", "[@, @]", 64));
    check_past("value_size", &chain("{}", "{ a = @, b = @ }", 64));
    check_past("nesting", &chain("[]", "[@]", 5000));
}

#[test]
fn many_large_values() {
    let wide = "locals { wide = format(\"%1000000s\", \"\") }\n";
    let resource = |input| format!("{wide}resource \"terraform_data\" \"a\" {{\n count = 100000\n input = {input}\n}}");
    check_past("memory", &resource("\"${count.index}${local.wide}\""));
    check_past("memory", &resource("local.wide"));
    check_past(
        "memory",
        &(output("[for a in range(1000) : [for b in range(30) : \"${b}${local.wide}\" == \"\"]]") + wide),
    );
}

#[test]
fn huge_numbers_and_widths() {
    for number in ["1e999999999", "1e-99999", "1e19999 * 1e19999", "\"1e99999\" + 1", "tonumber(\"1e99999999999\")"] {
        check_past("number_digits", &output(number));
    }
    check_past("number_digits", &output("jsondecode(\"1e999999\")"));
    check_past("number_digits", &output("yamldecode(\"1e999999\")"));
    check_past("number_digits", &output(&"9".repeat(1_000_000)));
    check_past("number_digits", &chain("10", "@ * @", 64));
    for verb in ["%999999999s", "%0999999999999999999999d", "%.999999999f"] {
        check_past("format_width", &output(&format!("format(\"{verb}\", 1)")));
    }
}

#[test]
fn yaml_aliases() {
    let level = |at: usize| format!("a{}: &a{0} [{}]\n", at + 1, format!("*a{at}, ").repeat(9));
    let yaml: String = (0..20).map(level).collect();
    check_past("value_size", &format!("{}#- odd/a.yaml\na0: &a0 x\n{yaml}", output("yamldecode(file(\"a.yaml\"))")));
}

#[test]
fn deep_nesting() {
    let brackets = nest("[", "", "]", 100_000);
    for expression in
        [&brackets, &nest("(", "1", ")", 100_000), &nest("\"${", "1", "}\"", 100_000), &nest("!", "true", "", 100_000)]
    {
        check_past("nesting", &output(expression));
    }
    for decoder in ["jsondecode", "yamldecode"] {
        check_past("nesting", &output(&format!("{decoder}(\"{brackets}\")")));
    }
    check_past("nesting", &output(&format!("yamldecode(\"{}\")", "- ".repeat(100_000))));
    check_past("nesting", &format!("#- odd/a.tf.json\n{{\"locals\": {{\"a\": {brackets}}}}}"));
    check_past("nesting", &format!("variable \"a\" {{}}\n#- odd/terraform.tfvars\na = {brackets}"));
    let template = nest("%{ if true }", "", "%{ endif }", 100_000);
    check_past("nesting", &format!("{}#- odd/a.tftpl\n{template}", output("templatefile(\"a.tftpl\", {})")));
}

#[test]
fn a_template_that_includes_itself() {
    let call = "templatefile(\"a.tftpl\", {})";
    let files = format!("{}#- odd/a.tftpl\n${{{call}}}${{{call}}}", output(call));
    check_refused(&beside_healthy(&files), "Terraform's limit is one level");
    check_past("template_depth", &format!("#- odd/main.tofu\n{files}"));
}

#[test]
fn files_that_never_end_or_are_huge() {
    let repo = beside_healthy(&output("[file(\"/dev/zero\"), filemd5(\"pipe\")]"));
    assert!(Command::new("mkfifo").arg(repo.path().join("odd/pipe")).status().unwrap().success());
    check_refused(&repo, "not a regular file");
    repo.write("odd/main.tf", output("file(\"pipe\")"));
    check_refused(&repo, "not a regular file");

    repo.write("odd/main.tf", output("filemd5(\"huge\")"));
    std::fs::File::create(repo.path().join("odd/huge")).unwrap().set_len(8 << 30).unwrap();
    check_refused(&repo, "limits.data_file_size ");
    std::fs::rename(repo.path().join("odd/huge"), repo.path().join("odd/huge.tf")).unwrap();
    check_refused(&repo, "limits.file_size ");
}

#[test]
fn try_and_conditionals_do_not_hide_a_limit() {
    let past = "tonumber(\"1e99999\")";
    for expression in [format!("try({past}, 0)"), format!("can({past})"), format!("length(true ? [0] : [{past}])")] {
        check_past("number_digits", &output(&expression));
    }
}

#[test]
fn roots_that_share_a_batch_with_an_odd_one_keep_their_values() {
    let root = |name: &str, width: usize| {
        let call = format!("module \"m\" {{\n  source = \"../module\"\n  width = {width}\n}}\n");
        format!("#- {name}/main.tf\n{call}{}", output("module.m.x"))
    };
    let module = output("[for n in range(3) : [length(try(format(\"%${var.width}d\", n), \"\")), upper(\"a\")]]");
    let roots = [root("a", 1 << 30), root("b", 2), root("c", 1 << 30), root("d", 4)].concat();
    let run =
        Repo::new(&format!("{roots}#- module/main.tf\nvariable \"width\" {{}}\n{module}")).run("plan --json --jobs 1");
    assert_eq!(run.statuses(), ["a: error", "b: changes", "c: error", "d: changes"]);
    let value = |root: usize| run.lines()[root]["plan"]["output_changes"]["x"]["after"].to_string();
    assert_eq!([value(1), value(3)], [r#"[[2,"A"],[2,"A"],[2,"A"]]"#, r#"[[4,"A"],[4,"A"],[4,"A"]]"#]);
}

#[track_caller]
fn check_value(files: &str, expected: impl Into<Value>) {
    let run = plan_capped(&Repo::new(files));
    let line = &run.lines()[0];
    assert_eq!(line["plan"]["output_changes"]["x"]["after"], expected.into(), "{}", line["diagnostics"]);
}

#[test]
fn long_chains_and_large_files_work() {
    check_value(&format!("#- main.tf\n{}{}", chain("0", "@ + 1", 20_000), output("local.l20000")), 20_000);
    check_value(&format!("#- main.tf\n{}", output(&format!("0{}", " + 1".repeat(200_000)))), 200_000);
    let rows = format!("\"{}\",\n", "x".repeat(97)).repeat(100_000);
    check_value(&format!("#- main.tf\n{}", output(&format!("length([{rows}])"))), 100_000);
    check_value(&format!("#- main.tf\n{}#- a\n[{rows}0]", output("length(jsondecode(file(\"a\")))")), 100_001);
}

#[test]
fn fifty_thousand_instances_can_each_splat_as_many() {
    let repo = Repo::new(
        r#"#- main.tf
resource "terraform_data" "a" { count = 50000 }
resource "terraform_data" "b" {
  count = 50000
  input = element(terraform_data.a[*].id, count.index)
}"#,
    );
    assert_eq!(repo.run("expand --json").lines()[0]["instances"].as_array().unwrap().len(), 100_000);
}

#[test]
fn each_of_twenty_thousand_outputs_of_a_module_can_be_read() {
    let outputs: String = (0..20_000).map(|n| format!("output \"o{n}\" {{ value = {n} }}\n")).collect();
    let reads: String = (0..20_000).map(|n| format!("module.m.o{n},\n")).collect();
    let main = format!("module \"m\" {{ source = \"./m\" }}\n{}", output(&format!("sum([{reads}])")));
    check_value(&format!("#- main.tf\n{main}#- m/main.tf\n{outputs}"), 19_999 * 10_000);
}

#[test]
fn a_stored_map_can_have_twenty_thousand_sensitive_entries() {
    let keys = || (0..20_000).map(|n| format!("k{n}"));
    let step = |key| json!({"type": "index", "value": {"value": key, "type": "string"}});
    let paths: Vec<_> = keys().skip(1).map(|key| json!([{"type": "get_attr", "value": "input"}, step(key)])).collect();
    let input = json!({"value": Value::from_iter(keys().map(|key| (key, "x"))), "type": ["map", "string"]});
    let object = json!({"attributes": {"id": "a", "input": input}, "sensitive_attributes": paths});
    let lines =
        plan_capped(&Repo::new(&format!("#- main.tf\n{}", state(".", vec![stored("a", vec![object])])))).lines();
    let marked = &lines[0]["plan"]["resource_changes"][0]["change"]["before_sensitive"]["input"];
    assert_eq!(*marked, Value::from_iter(keys().skip(1).map(|key| (key, true))));
}

#[test]
fn the_dependencies_of_a_chain_of_stored_resources_count_as_memory() {
    let link = |n| format!("resource \"terraform_data\" \"a{}\" {{ depends_on = [terraform_data.a{n}] }}\n", n + 1);
    let objects = (0..=300).map(|n| stored(&format!("a{n}"), vec![json!({"attributes": {"id": "a"}})]));
    let links = (0..300).map(link).collect::<String>();
    let state = state("odd", objects.collect());
    let main = format!("resource \"terraform_data\" \"a0\" {{}}\n{links}{state}");
    assert_eq!(plan_capped(&beside_healthy(&main)).statuses(), ["healthy: changes", "odd: clean"]);
    let run = plan_capped(&beside_healthy(&format!("{main}#- tfwave.toml\nlimits.memory = \"1 MB\"")));
    assert_eq!(run.statuses(), ["healthy: changes", "odd: error"]);
    assert!(run.stdout.contains("limits.memory "), "{run:?}");
}

#[test]
fn ten_thousand_errors_can_share_a_line() {
    let outputs: serde_json::Map<_, _> = (0..10_000).map(|n| (format!("o{n}"), json!({"value": "${[][0]}"}))).collect();
    let repo = Repo::new(&format!("{HEALTHY}#- odd/main.tf.json\n{}", json!({"output": outputs})));
    check_refused(&repo, "");
}

#[test]
fn ten_thousand_instances_can_each_be_moved_or_removed() {
    let many = 0..10_000;
    let blocks = many.clone().map(|n| {
        let moved = format!("moved {{\n  from = terraform_data.a[{n}]\n  to = terraform_data.a[\"k{n}\"]\n}}\n");
        format!("{moved}removed {{\n  from = terraform_data.b{n}\n  lifecycle {{ destroy = false }}\n}}\n")
    });
    let counted = many.clone().map(|n| json!({"index_key": n, "attributes": {"id": "a"}}));
    let single = many.map(|n| stored(&format!("b{n}"), vec![json!({"attributes": {"id": "b"}})]));
    let resources: Vec<_> = single.chain([stored("a", counted.collect())]).collect();
    let run = plan_capped(&Repo::new(&format!(
        r#"#- main.tf
resource "terraform_data" "a" {{
  for_each = toset(flatten([for a in range(100) : [for b in range(100) : "k${{a * 100 + b}}"]]))
}}
{}{}"#,
        blocks.collect::<String>(),
        state(".", resources)
    )));
    let lines = run.lines();
    let changes = lines[0]["plan"]["resource_changes"].as_array().unwrap();
    let count = |action: &str| changes.iter().filter(|change| change["change"]["actions"] == json!([action])).count();
    assert_eq!([changes.len(), count("no-op"), count("forget")], [20_000, 10_000, 10_000]);
}

#[test]
fn a_loop_that_runs_in_slices_gives_each_lane_its_own_value_or_failure() {
    let inner = "try(sum([for b in range(600) : a == 700 && b == 5 ? [][0] : a * b]), -1)";
    let expected: Vec<i64> = (0..800).map(|a| if a == 700 { -1 } else { a * 599 * 300 }).collect();
    check_value(&format!("#- main.tf\n{}", output(&format!("[for a in range(800) : {inner}]"))), expected);
}

#[test]
fn each_limit_can_be_set() {
    let call = |count| format!("module \"a\" {{\n  source = \"../m\"\n  count = {count}\n}}\n#- m/main.tf\n");
    let render_a = output("templatefile(\"a\", {})");
    let cases = [
        ("file_size", "\"1 KB\"", "\"2 KB\"", "#".repeat(1500)),
        ("data_file_size", "3", "4", output("file(\"a\")") + "#- odd/a\nabc"),
        ("nesting", "1990", "2000", output(&nest("[", "path.root", "]", 1995))),
        (
            "template_depth",
            "1",
            "2",
            format!("#- odd/main.tofu\n{render_a}#- odd/a\n${{templatefile(\"b\", {{}})}}\n#- odd/b"),
        ),
        ("module_depth", "1", "2", modules("module \"a\" { source = \"@\" }", 2, "")),
        ("module_calls", "1", "2", modules("module \"a\" { source = \"@\" }", 2, "")),
        ("module_instances", "2", "3", call(3)),
        (
            "instances",
            "4",
            "5",
            "resource terraform_data a { count = 2 }\nresource terraform_data b { count = 3 }".into(),
        ),
        ("iterations", "9000", "11000", output("length([for a in range(100) : [for b in range(100) : b]])")),
        ("value_size", "\"1 KiB\"", "\"2 KiB\"", output("format(\"%1500s\", \"\")")),
        ("memory", "\"1 MB\"", "\"3 MB\"", output("length([for a in range(20) : format(\"%100000d\", a)])")),
        ("number_digits", "30000", "50000", output("1e40000 > 0")),
        ("format_width", "9", "10", output("format(\"%10s\", \"\")")),
    ];
    assert_eq!(cases.each_ref().map(|case| case.0), DEFINITIONS.map(|definition| definition.name));
    for (name, too_low, enough, main) in cases {
        let repo = beside_healthy(&main);
        repo.write("tfwave.toml", format!("[limits]\n{name} = {too_low}"));
        check_refused(&repo, &format!("limits.{name} "));
        repo.write("tfwave.toml", format!("[limits]\n{name} = {enough}"));
        assert_eq!(repo.run("plan").status, 0, "{name}");
    }
}

#[test]
fn a_mistake_in_the_limits_is_named() {
    let mistakes = ["instance = 1", "instances = 0", "instances = \"1 MB\"", "memory = \"lots\"", "nesting = 5000"];
    let refusal = |mistake| {
        let run = Repo::new(&format!("{HEALTHY}#- tfwave.toml\n[limits]\n{mistake}")).run("plan");
        assert_eq!(run.status, 1);
        run.stderr
    };
    expect![[r#"
        error: Invalid tfwave.toml
        --> tfwave.toml:2:12
          In tfwave.toml: there is no limit called `instance`. The limits are file_size, data_file_size,
          nesting, template_depth, module_depth, module_calls, module_instances, instances, iterations,
          value_size, memory, number_digits, format_width.
        error: Invalid tfwave.toml
        --> tfwave.toml:2:13
          In tfwave.toml: limits.instances must be a whole number above zero.
        error: Invalid tfwave.toml
        --> tfwave.toml:2:13
          In tfwave.toml: limits.instances must be a whole number above zero.
        error: Invalid tfwave.toml
        --> tfwave.toml:2:10
          In tfwave.toml: limits.memory must be a size above zero, such as "256 MiB".
        error: Invalid tfwave.toml
        --> tfwave.toml:2:11
          In tfwave.toml: limits.nesting can be at most 2000.
    "#]]
    .assert_eq(&mistakes.map(refusal).concat());
}

#[test]
fn the_manual_gives_each_limit_and_its_default() {
    let manual = include_str!("../../../docs/limits.md").replace(',', "");
    for definition in DEFINITIONS {
        let name = definition.name;
        let default = definition.show(definition.default);
        assert!(manual.contains(&format!("| `{name}` | {default} |")), "{name} = {default}");
    }
}
