//! `tfwave apply`, with the built-in provider. `scripts/check_apply.py` compares it with Terraform.

mod changes;
mod converge;
mod interruption;
mod orphans;
mod outdated;
mod provisioners;
mod refusals;
mod roots;
mod terragrunt;

use serde_json::Value;

use crate::fixture::{Repo, Run};

impl Repo {
    #[track_caller]
    fn save_plan(&self, flags: &str) {
        let run = self.run(&format!("plan --out .plan {flags}"));
        assert_eq!(run.status, 0, "{}{}", run.stdout, run.stderr);
    }

    fn apply_saved(&self, flags: &str) -> Run {
        self.run(&format!("apply .plan --auto-approve --json {flags}"))
    }

    /// Plans with `flags` and applies that, which must succeed.
    #[track_caller]
    fn apply(&self, flags: &str) -> Run {
        self.save_plan(flags);
        let run = self.apply_saved("");
        assert_eq!(run.status, 0, "{}{}", run.stdout, run.stderr);
        run
    }

    fn state(&self, root: &str) -> Value {
        serde_json::from_str(&self.read(&format!("{root}/terraform.tfstate"))).unwrap_or_default()
    }

    /// Each object in the state of `root`, such as `name[0] tainted`.
    fn objects(&self, root: &str) -> Vec<String> {
        let describe = |resource: &Value, object: &Value| {
            let key = object.get("index_key").map(|key| format!("[{key}]")).unwrap_or_default();
            let remarks = [("status", " tainted"), ("deposed", " deposed")];
            let remarks: String =
                remarks.iter().filter_map(|&(field, remark)| object.get(field).map(|_| remark)).collect();
            format!("{}{key}{remarks}", text(&resource["name"]))
        };
        let state = self.state(root);
        items(&state["resources"]).flat_map(|it| items(&it["instances"]).map(|object| describe(it, object))).collect()
    }
}

impl Run {
    /// What was done in every root, such as `create name[0]`.
    fn done(&self) -> Vec<String> {
        let describe = |done: &Value| {
            format!("{} {}", text(&done["action"]), text(&done["address"]).replace("terraform_data.", ""))
        };
        self.lines().iter().flat_map(|line| items(&line["done"]).map(describe)).collect()
    }

    /// The headlines of the errors in every root.
    fn errors(&self) -> Vec<String> {
        let lines = self.lines();
        let errors = lines.iter().flat_map(|line| items(&line["diagnostics"])).filter(|it| it["severity"] == "error");
        errors.map(|error| text(&error["summary"]).to_owned()).collect()
    }
}

fn items(array: &Value) -> impl Iterator<Item = &Value> {
    array.as_array().into_iter().flatten()
}

fn text(string: &Value) -> &str {
    string.as_str().unwrap()
}
