//! Files and names as people make them.

use std::os::unix::fs::symlink;

use expect_test::expect;

use crate::fixture::Repo;

#[test]
fn line_endings_and_a_byte_order_mark_do_not_change_the_report() {
    let report = |text: &str| {
        let repo = Repo::new("");
        repo.write("main.tf", text);
        repo.run("plan").stdout
    };
    for value in ["\"é\"", "upper(null)"] {
        let clean = format!("# First.\noutput \"x\" {{\n  value = {value}\n}}\n");
        for odd in [clean.replace('\n', "\r\n"), format!("\u{feff}{clean}"), clean.trim_end().to_owned()] {
            assert_eq!(report(&odd), report(&clean));
        }
    }
}

/// A file that gives the output `x` the value `Zürich`, and the `main.tf` that it needs.
struct Sample {
    name: &'static str,
    text: &'static str,
    main: String,
}

const VARIABLE: &str = "variable \"v\" {}\noutput \"x\" { value = var.v }";

fn samples() -> [Sample; 10] {
    let output = |value: &str| format!("output \"x\" {{ value = {value} }}");
    let state = "{\n\"version\": 4,\n\"outputs\": {\"x\": {\"value\": \"Zürich\", \"type\": \"string\"}}\n}\n";
    let stored = "data \"terraform_remote_state\" \"s\" {\nbackend = \"local\"\nconfig = { path = \"s.tfstate\" }\n}\n";
    [
        ("a.tf", "locals {\n  a = \"Zürich\"\n}\n", output("local.a")),
        ("a.tf.json", "{\n\"locals\": {\"a\": \"Zürich\"}\n}\n", output("local.a")),
        ("terraform.tfvars", "\nv = \"Zürich\"\n", VARIABLE.into()),
        ("terraform.tfvars.json", "{\n\"v\": \"Zürich\"\n}\n", VARIABLE.into()),
        ("s.tfstate", state, stored.to_owned() + &output("data.terraform_remote_state.s.outputs.x")),
        ("tfwave.toml", "[[roots]]\nvars = { v = \"Zürich\" }\nmatch = '.'\n", VARIABLE.into()),
        ("a.json", "{\n\"a\": \"Zürich\"\n}\n", output("jsondecode(file(\"a.json\")).a")),
        ("a.yaml", "b: 1\na: \"Zürich\"\n", output("yamldecode(file(\"a.yaml\")).a")),
        ("a.csv", "b,a\n1,\"Zürich\"\n", output("csvdecode(file(\"a.csv\"))[0].a")),
        ("a.tftpl", "%{ if true ~}\n${\"Zürich\"}%{ endif ~}\n", output("templatefile(\"a.tftpl\", {})")),
    ]
    .map(|(name, text, main)| Sample { name, text, main })
}

/// Checks what becomes of each sample when `save` writes it: `usual`, but for those in `others`.
///
/// An expectation that starts with `=` is Terraform's value. Any other is in the error, as is the file's name.
#[track_caller]
fn check_saved(save: impl Fn(&str) -> Vec<u8>, usual: &str, others: &[(&str, &str)]) {
    for Sample { name, text, main } in samples() {
        let repo = Repo::new(&format!("#- main.tf\n{main}"));
        repo.write(name, save(text));
        let expected = others.iter().find(|other| other.0 == name).map_or(usual, |other| other.1);
        if let Some(value) = expected.strip_prefix('=') {
            let run = repo.run("plan --json");
            let planned = run.lines().first().map(|line| line["plan"]["output_changes"]["x"]["after"].clone());
            assert_eq!(planned, Some(value.into()), "{name}: {run:?}");
        } else if !expected.is_empty() {
            let run = repo.run("plan");
            let said = (run.stdout + &run.stderr).split_whitespace().collect::<Vec<_>>().join(" ");
            assert!(run.status == 1 && said.contains(expected) && said.contains(name), "{name}: {said}");
        }
    }
}

#[test]
fn crlf_and_no_final_newline_change_nothing() {
    check_saved(|text| text.into(), "=Zürich", &[]);
    check_saved(|text| text.replace('\n', "\r\n").into(), "=Zürich", &[]);
    check_saved(|text| text.trim_end().into(), "=Zürich", &[]);
}

#[test]
fn a_byte_order_mark_is_refused_in_json_alone() {
    let json = ["a.tf.json", "terraform.tfvars.json", "s.tfstate", "a.json"].map(|name| (name, "byte order mark"));
    check_saved(|text| format!("\u{feff}{text}").into(), "=Zürich", &json);
}

#[test]
fn utf16_is_named_with_or_without_its_mark() {
    let utf16 = |text: &str, order: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(order).collect::<Vec<_>>();
    for order in [u16::to_le_bytes, u16::to_be_bytes] {
        check_saved(|text| utf16(&format!("\u{feff}{text}").replace('\n', "\r\n"), order), "UTF-16", &[]);
        // Any text at all is a template.
        check_saved(|text| utf16(&text.replace('ü', "u"), order), "UTF-16", &[("a.tftpl", "")]);
    }
}

#[test]
fn a_latin1_byte_is_named_unless_it_is_in_a_comment() {
    let latin1 = |text: &str| text.chars().map(|c| c as u8).collect::<Vec<_>>();
    check_saved(latin1, "not UTF-8", &[("s.tfstate", "=Z\u{fffd}rich")]);

    let status = |text| {
        let repo = Repo::new("");
        repo.write("main.tf", latin1(text));
        repo.run("plan --json").statuses()
    };
    assert_eq!(status("# Zürich\noutput \"x\" { value = /* é */ 1 } // àß"), [".: changes"]);
    for elsewhere in ["# é\nlocals { a = \"# $é\" }", "locals {\na = <<E\n# é\nE\n}", "locals { é = 1 }"] {
        assert_eq!(status(elsewhere), [".: error"], "{elsewhere}");
    }
}

#[test]
fn conflict_markers_are_named() {
    let conflicted = |text: &str| {
        let [first, second, rest] = text.splitn(3, '\n').collect::<Vec<_>>()[..] else { unreachable!() };
        format!("{first}\n<<<<<<< HEAD\n{second}\n=======\n{second}\n>>>>>>> theirs\n{rest}").into()
    };
    check_saved(conflicted, "conflict markers", &[("a.tftpl", "template")]);
}

#[test]
fn curly_quotes_are_named_where_they_are_not_text() {
    let as_text = [("a.yaml", "=“Zürich”"), ("a.csv", "=“Zürich”")];
    check_saved(|text| text.replace("\"Zürich\"", "“Zürich”").into(), "typographic quote", &as_text);
}

#[test]
fn an_empty_file_declares_nothing_and_is_no_document() {
    let others = [("a.tf", ""), ("terraform.tfvars", ""), ("tfwave.toml", ""), ("s.tfstate", "")];
    check_saved(|_| Vec::new(), "is empty", &[&others[..], &[("a.csv", "no header"), ("a.tftpl", "=")]].concat());

    let repo = Repo::new("#- main.tf\noutput \"x\" { value = 1 }");
    for name in ["a.tf", "terraform.tfvars", "tfwave.toml", "terraform.tfstate", ".terraform.lock.hcl"] {
        repo.write(name, "");
    }
    assert_eq!(repo.run("plan --json").statuses(), [".: changes"]);
}

#[test]
fn editor_leftovers_are_passed_over() {
    let leftovers = "main.tf~ #main.tf# .main.tf.swp ._main.tf main.tf.orig main.tf.bak terraform.tfvars~ .DS_Store";
    let repo = Repo::new(&format!("#- main.tf\noutput \"x\" {{ value = 1 }}\n#- {leftovers}\n{{{{ not HCL"));
    symlink("someone@host.1234", repo.path().join(".#main.tf")).unwrap();
    assert_eq!(repo.run("plan --json").statuses(), [".: changes"]);
}

#[test]
fn spaces_and_accents_in_paths_change_nothing() {
    let repo = Repo::new("");
    repo.write("mes modules/réseau/données 1.txt", "found");
    repo.write("mes modules/réseau/a b.tf", "output \"x\" { value = file(\"${path.module}/données 1.txt\") }");
    let root = "module \"m\" { source = \"../mes modules/réseau\" }\noutput \"x\" { value = module.m.x }";
    repo.write("équipe (1)/main é.tf", root);
    let [line] = &repo.run("plan --json").lines()[..] else { panic!("the module is no root") };
    assert_eq!([&line["root"], &line["plan"]["output_changes"]["x"]["after"]], ["équipe (1)", "found"]);
}

#[test]
fn a_link_that_dangles_or_loops_fails_the_root_that_reads_it() {
    let main = "module \"queue\" { source = \"./queue\" }\noutput \"x\" { value = file(\"data\") }";
    let files = format!("#- odd/main.tf\n{main}\n#- sound/main.tf odd/queue/main.tf odd/data\nlocals {{}}");
    for name in ["a.tf", "terraform.tfvars", "a.auto.tfvars", "data", "queue"] {
        for (target, causes) in
            [("nowhere", ["does not exist", "no file", "No such file"]), (name, ["loop", "levels", "loop"])]
        {
            let repo = Repo::new(&files);
            let link = repo.path().join("odd").join(name);
            _ = (std::fs::remove_file(&link), std::fs::remove_dir_all(&link));
            symlink(target, link).unwrap();
            let run = repo.run("plan --json");
            assert_eq!(run.statuses(), ["odd: error", "sound: clean"], "{name} -> {target}");
            let detail = run.lines()[0]["diagnostics"][0]["detail"].to_string();
            assert!(detail.contains(name) && causes.iter().any(|cause| detail.contains(cause)), "{detail}");
        }
    }
}

#[test]
fn links_that_nothing_reads_do_not_trouble_the_search() {
    let repo = Repo::new("#- a/main.tf\noutput \"x\" { value = fileset(\".\", \"**/*.tf\") }");
    for (link, target) in [("a/here", "."), ("a/self", "self"), ("gone", "nowhere"), ("top", ".")] {
        symlink(target, repo.path().join(link)).unwrap();
    }
    assert_eq!(repo.run("plan --json").statuses(), ["a: changes"]);
}

#[test]
fn escapes_in_names_values_and_source_lines_stay_text() {
    let repo = Repo::new("");
    let hostile = r#""\u001b[2J\u009b0m\u202e\r""#;
    let resource = format!(
        "resource \"terraform_data\" \"a\" {{\n  for_each = toset([{hostile}])\n  input = \"one\\n${{each.key}}\"\n}}\n"
    );
    repo.write("a\x1b[31m é\n/main.tf", resource);
    repo.write("b/\x07.tf", "output \"x\" { value = /* \x1b[2J \u{9b} */ upper(null) }\n");
    for command in ["roots", "expand", "plan", "plan \x1b[2J", "plan --\x1b[2J"] {
        let run = repo.run(command);
        let is_inert = |c: char| c == '\n' || !c.is_control() && c != '\u{202e}';
        assert!(run.stdout.chars().chain(run.stderr.chars()).all(is_inert), "{command}: {run:?}");
    }
    repo.run("plan").check(expect![[r#"
        Root             Status   Add  Change  Destroy
        a\u001b[31m é\n  changes    1       -        -
        b                error      ?       ?        ?
        Total                       1       -        -

        No state for a\u001b[31m é\n at a\u001b[31m é\n/terraform.tfstate
        No state for b at b/terraform.tfstate

        ── Errors ──────────────────────────────────────────────────────────────────────────────────────────

        error: Unsuitable function argument
         --> b/\u0007.tf:1:51
          |
        1 | output "x" { value = /* \u001b[2J \u009b */ upper(null) }
          |                                                   ^^^^
          upper cannot use this as its "str" argument. It must not be null.
          root        b

        ── Changes in a\u001b[31m é\n ─────────────────────────────────────────────────────────────────────────────────

          + terraform_data.a["\u001b[2J\u009b0m\u202e\r"] will be created
              + id     = (known after apply)
              + input  = <<-EOT
                  + one
                  + \u001b[2J\u009b0m\u202e\r
                EOT
              + output = (known after apply)

        2 roots: 1 failed, 1 with changes.
        Plan: 1 to add, 0 to change, 0 to destroy, in the roots that did not fail.
        [exit 1]
    "#]]);
    assert_eq!(repo.run("plan --json").lines()[0]["root"], "a\x1b[31m é\n");
}

#[test]
fn an_error_on_a_very_long_line_shows_only_its_surroundings() {
    let repo = Repo::new(&format!("#- main.tf\noutput \"x\" {{ value = [{0}upper(null), {0}] }}", "1, ".repeat(5_000)));
    let run = repo.run("plan");
    assert!(run.stdout.contains("upper(null)") && run.stdout.len() < 2_000, "{run:?}");
}
