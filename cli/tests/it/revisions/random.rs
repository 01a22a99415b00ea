//! Random edits to generated monorepos: `diff` must name all that plans differently, and no edit that keeps the meaning.
//!
//! A monorepo has several families, each of a module, a root that calls it, and a root that reads that one's outputs.
//! Each round edits every family once. `TFWAVE_TEST_EDITS` asks for a longer run.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use fastrand::Rng;
use serde_json::{Value, json};
use tfwave_core::compare::without_keys;

use crate::fixture::Repo;

const FAMILIES: usize = 10;
const ROUNDS: usize = 5;
const USUAL_EDITS: usize = 2 * FAMILIES * ROUNDS;

const WORDS: [&str; 4] = ["a", "b", "A", "c-d"];

/// A string, made of `leaves`.
fn expression(random: &mut Rng, leaves: &[String], depth: usize) -> String {
    if depth == 0 || random.u8(..4) == 0 {
        let word = format!("{:?}", WORDS[random.usize(..WORDS.len())]);
        return random.choice(leaves).filter(|_| random.u8(..4) > 0).cloned().unwrap_or(word);
    }
    let [a, b, c] = [(); 3].map(|()| expression(random, leaves, depth - 1));
    match random.u8(..14) {
        0 => format!("upper({a})"),
        1 => format!("\"${{{a}}}-${{{b}}}\""),
        2 => format!("({a} == \"a\" ? {b} : {c})"),
        3 => format!("join(\",\", [for it in [{a}, {b}] : lower(it) if it != {c}])"),
        4 => format!("join(\"+\", [for it in split(\"-\", {a}) : \"${{it}}${{{b}}}\"])"),
        5 => format!("lookup(merge({{ a = {a} }}, {{ b = {b} }}), {c}, \"none\")"),
        6 => format!("try({{ a = {a} }}[{b}], {c})"),
        7 => format!("element([{a}, {b}], length({c}))"),
        8 => format!("join(\"\", toset([{a}, {b}]))"),
        9 => format!("coalesce({a}, {b}, \"x\")"),
        10 => format!("jsonencode([{{ v = {a} }}, {{ v = {b} }}][*].v)"),
        11 => format!("templatefile(\"${{path.module}}/text.tpl\", {{ v = {a} }})"),
        12 => format!("jsonencode({{ for it in [{a}, {b}] : it => {c}... }})"),
        _ => format!("concat([{a}], [{b}])[{}]", random.u8(..2)),
    }
}

#[derive(Clone)]
struct Resource {
    repeat: &'static str,
    input: String,
    trigger: String,
    lifecycle: &'static str,
}

/// The blocks of one folder. `LOCAL` and `VARIABLE` in their text stand for names that the style chooses.
#[derive(Clone)]
struct Module {
    /// What its first local may read.
    given: Vec<String>,
    locals: Vec<String>,
    resources: Vec<Resource>,
    outputs: Vec<String>,
    template: String,
    /// The arguments of its call, if it has one, or else the default of its variable.
    argument: String,
    is_renamed: bool,
}

const REPEATS: [&str; 4] = ["", "count = 1", "count = 2", "for_each = toset([\"k\", \"l\"])"];
const LIFECYCLES: [&str; 4] = ["", "", "create_before_destroy = true", "ignore_changes = [input]"];

impl Module {
    fn new(random: &mut Rng, given: &[&str]) -> Self {
        let mut module = Self {
            given: given.iter().map(|&leaf| leaf.to_owned()).collect(),
            locals: Vec::new(),
            resources: Vec::new(),
            outputs: Vec::new(),
            template: "<${v}>".to_owned(),
            argument: expression(random, &[], 1),
            is_renamed: false,
        };
        for step in 0..3 {
            module.locals.push(expression(random, &module.leaves(step), 2));
            let resource = module.resource(random, step);
            module.resources.push(resource);
        }
        module.outputs = (0..2).map(|_| expression(random, &module.leaves(3), 1)).collect();
        module
    }

    /// What the local and the resource of a `step` may read. `FIRST(n)` stands for the first instance of a resource.
    fn leaves(&self, step: usize) -> Vec<String> {
        let earlier = (0..step).flat_map(|it| {
            [
                format!("local.LOCAL{it}"),
                format!("FIRST({it}).id"),
                format!("FIRST({it}).output"),
                format!("FIRST({it}).input"),
            ]
        });
        self.given.iter().cloned().chain(earlier).collect()
    }

    fn resource(&self, random: &mut Rng, step: usize) -> Resource {
        let leaves = self.leaves(step);
        Resource {
            repeat: REPEATS[random.usize(..REPEATS.len())],
            input: expression(random, &leaves, 2),
            trigger: expression(random, &leaves, 0),
            lifecycle: LIFECYCLES[random.usize(..LIFECYCLES.len())],
        }
    }

    /// Changes one thing, which may or may not change what it means.
    fn edit(&mut self, random: &mut Rng) {
        let step = random.usize(..3);
        let other = self.resource(random, step);
        let resource = &mut self.resources[step];
        match random.u8(..10) {
            0 => resource.repeat = other.repeat,
            1 => resource.input = other.input,
            2 => resource.trigger = other.trigger,
            3 => resource.lifecycle = other.lifecycle,
            4 => self.locals[step] = other.input,
            5 => self.outputs[step % 2] = other.input,
            6 => self.template += "!",
            7 => self.argument = expression(random, &[], 1),
            8 => self.is_renamed = true,
            // The smallest of edits, deep in an expression.
            _ => resource.input = resource.input.replacen("\"a\"", "\"b\"", 1).replacen(".id", ".output", 1),
        }
    }

    fn blocks(&self, style: Style) -> Vec<String> {
        let name = |at: usize| if self.is_renamed && at == 0 { "renamed".to_owned() } else { format!("r{at}") };
        let mut blocks: Vec<_> =
            self.locals.iter().enumerate().map(|(at, it)| format!("locals {{ LOCAL{at} = {it} }}")).collect();
        for (at, Resource { repeat, input, trigger, lifecycle }) in self.resources.iter().enumerate() {
            let input = if style.extracts { format!("local.extracted{at}") } else { format!("({input})") };
            let body = format!("{repeat}\ninput = {input}\ntriggers_replace = {trigger}\nlifecycle {{ {lifecycle} }}");
            blocks.push(format!("resource \"terraform_data\" \"{}\" {{\n{body}\n}}", name(at)));
            blocks.extend(style.extracts.then(|| format!("locals {{ extracted{at} = {} }}", self.resources[at].input)));
        }
        blocks.extend(self.outputs.iter().enumerate().map(|(at, it)| format!("output \"o{at}\" {{ value = {it} }}")));
        blocks.extend(
            self.is_renamed.then(|| "moved {\nfrom = terraform_data.r0\nto = terraform_data.renamed\n}".to_owned()),
        );
        for (at, resource) in self.resources.iter().enumerate() {
            let key = match resource.repeat {
                "" => "",
                repeat if repeat.starts_with("count") => "[0]",
                _ => "[\"k\"]",
            };
            let first = format!("terraform_data.{}{key}", name(at));
            blocks.iter_mut().for_each(|block| *block = block.replace(&format!("FIRST({at})"), &first));
        }
        blocks
    }
}

/// How a family is written, which makes no difference to what it means.
#[derive(Clone, Copy, Default)]
struct Style {
    renames: bool,
    comments: bool,
    reverses: bool,
    extracts: bool,
    /// So many blocks are in the second file.
    moved_out: usize,
}

#[derive(Clone)]
struct Family {
    name: String,
    /// The module, its caller, and the root that reads the caller.
    modules: [Module; 3],
    style: Style,
}

impl Family {
    fn new(random: &mut Rng, name: String) -> Self {
        let state = ["data.terraform_remote_state.up.outputs.o0", "data.terraform_remote_state.up.outputs.o1"];
        let modules =
            [&["var.VARIABLE"][..], &["module.m.o0", "module.m.o1"], &state].map(|it| Module::new(random, it));
        Self { name, modules, style: Style::default() }
    }

    fn write(&self, repo: &Repo) {
        let Self { name, modules: [called, caller, _], style } = self;
        let own = [
            format!("variable \"VARIABLE\" {{\ntype = string\n}}\nlocals {{ unused = {} }}", called.argument),
            format!("module \"m\" {{\nsource = \"../../modules/{name}\"\nVARIABLE = {}\n}}", caller.argument),
            "data \"terraform_remote_state\" \"up\" {\nbackend = \"local\"\nconfig = { path = \"../up/terraform.tfstate\" }\n}".to_owned(),
        ];
        let folders = [format!("modules/{name}"), format!("{name}/up"), format!("{name}/down")];
        for ((module, own), folder) in self.modules.iter().zip(own).zip(folders) {
            let mut blocks = [vec![own], module.blocks(*style)].concat();
            if style.reverses {
                blocks.reverse();
            }
            let (first, second) = blocks.split_at(blocks.len() - style.moved_out);
            let [local, variable] = if style.renames { ["value_", "name"] } else { ["l", "v"] };
            for (file, blocks) in [("main.tf", first), ("more.tf", second)] {
                let text = blocks.join(if style.comments { "\n\n  # A comment.\n" } else { "\n" }) + "\n";
                repo.write(&format!("{folder}/{file}"), text.replace("LOCAL", local).replace("VARIABLE", variable));
            }
            repo.write(&format!("{folder}/text.tpl"), &module.template);
        }
    }
}

/// For each root, what its plan does at each address.
fn plans(repo: &Repo) -> BTreeMap<String, BTreeMap<String, Value>> {
    let plan_of = |line: &Value| {
        assert!(matches!(line["status"].as_str(), Some("changes" | "clean")), "{line}");
        let resources = line["plan"]["resource_changes"].as_array().into_iter().flatten();
        let resources = resources
            .map(|it| (it["address"].as_str().unwrap().to_owned(), json!([it["change"], it["previous_address"]])));
        let outputs = line["plan"]["output_changes"].as_object().into_iter().flatten();
        resources.chain(outputs.map(|(name, change)| (format!("output.{name}"), change.clone()))).collect()
    };
    let lines = repo.run("plan --cascade --json").lines();
    lines.iter().map(|line| (line["root"].as_str().unwrap().to_owned(), plan_of(line))).collect()
}

/// Whether a root's `line` of `diff` says that the plan at `address` may differ.
fn names(line: &Value, address: &str) -> bool {
    let changes = line["changes"].as_array().unwrap();
    let is_changed = changes.iter().any(|change| change["address"] == address || change["previous_address"] == address);
    is_changed || line["dependents"].as_array().unwrap().contains(&json!(without_keys(address)))
}

/// Returns how many edits changed a plan, and how many kept the meaning.
fn check_monorepo(seed: u64) -> [usize; 2] {
    let random = &mut Rng::with_seed(seed);
    let repo = Repo::new("#- .gitignore\nsaved\n*.tfstate*");
    let families: Vec<_> = (0..FAMILIES).map(|it| Family::new(random, format!("f{it}"))).collect();
    families.iter().for_each(|family| family.write(&repo));
    let repo = repo.commit();
    if seed.is_multiple_of(2) {
        let runs = ["plan --cascade --out saved", "apply saved --auto-approve"].map(|command| repo.run(command));
        assert!(runs.iter().all(|run| run.status == 0), "seed {seed}: {runs:?}");
    }
    let before = plans(&repo);
    let mut counts = [0; 2];
    for round in 0..ROUNDS {
        let mut restyled = BTreeSet::new();
        for mut family in families.iter().cloned() {
            let [renames, comments, reverses, extracts] = [(); 4].map(|()| random.bool());
            family.style = Style { renames, comments, reverses, extracts, moved_out: random.usize(..5) };
            match random.usize(..4) {
                3 => _ = restyled.insert(family.name.clone()),
                module => family.modules[module].edit(random),
            }
            family.write(&repo);
        }
        let after = plans(&repo);
        let mut differing = BTreeSet::new();
        let mut mistakes = String::new();
        for line in repo.run("diff HEAD --json").lines() {
            let root = line["root"].as_str().unwrap();
            let family = root.split('/').next().unwrap().to_owned();
            if line["status"] != "same" && restyled.contains(&family) || line["status"] == "error" {
                writeln!(mistakes, "{root} is only restyled, or has no error: {line}").unwrap();
            }
            let addresses = before[root].keys().chain(after[root].keys());
            for address in addresses.filter(|&address| before[root].get(address) != after[root].get(address)) {
                differing.insert(family.clone());
                if line["status"] != "changed" || !names(&line, address) {
                    let [before, after] = [&before, &after].map(|plans| json!(plans[root].get(address)));
                    writeln!(mistakes, "{root} {address}:\n{before}\n{after}\n{line}").unwrap();
                }
            }
        }
        assert!(mistakes.is_empty(), "seed {seed}, round {round}:\n{mistakes}");
        counts = [counts[0] + differing.len(), counts[1] + restyled.len()];
    }
    counts
}

#[test]
fn diff_names_every_instance_that_plans_differently_and_nothing_that_is_only_restyled() {
    let edits = std::env::var("TFWAVE_TEST_EDITS").map_or(USUAL_EDITS, |edits| edits.parse().unwrap());
    let counts = (0..edits.div_ceil(FAMILIES * ROUNDS) as u64).map(check_monorepo);
    let [differing, restyled] = counts.fold([0; 2], |sum, counts| [sum[0] + counts[0], sum[1] + counts[1]]);
    println!("Of {edits} edits, {differing} changed a plan and {restyled} were only of style.");
    assert!(differing > edits / 4 && restyled > edits / 8);
}
