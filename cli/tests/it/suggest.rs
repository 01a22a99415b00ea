//! `roots --suggest`.

use expect_test::expect;
use serde_json::Value;

use crate::fixture::Repo;

fn suggest(repo: &Repo) -> String {
    let run = repo.run("roots --suggest");
    assert_eq!((run.status, &*run.stderr), (0, ""));
    assert!(!repo.path().join("tfwave.toml").exists());
    run.stdout
}

/// Saves the suggestion, and gives the output `got` of each root.
fn plan_with_suggestion(repo: &Repo) -> String {
    repo.write("tfwave.toml", suggest(repo));
    let describe = |line: &Value| {
        format!("{}@{}: {}\n", line["root"], line["workspace"], line["plan"]["output_changes"]["got"]["after"])
    };
    repo.run("plan --json").lines().iter().map(describe).collect::<String>().replace('"', "")
}

const LAYERED: &str = r#"
#- config/common.tfvars
project = "shop"
account = "none"
#- dev/config/account.tfvars
account = "dev"
size    = 1
#- prod/config/account.tfvars
account = "prod"
size    = 2
#- dev/eu/app/main.tf dev/eu/db/main.tf prod/app/main.tf
variable "project" {}
variable "account" {}
variable "size" {}
output "got" { value = "${var.project} ${var.account} ${var.size}" }
#- prod/defaulted/main.tf
variable "project" {}
variable "size" { default = 0 }
output "got" { value = "${var.project} ${var.size}" }
#- prod/plain/main.tf
output "got" { value = "nothing" }
"#;

#[test]
fn layered_files_become_a_few_general_entries() {
    let repo = Repo::new(LAYERED);
    expect![[r##"
        # Suggested by `tfwave roots --suggest`. Check it, and save it as tfwave.toml.

        # Files that give the roots variables or settings that they lack.
        [[settings]]
        match = "**"
        var_files = ["{top}/config/common.tfvars"]

        [[settings]]
        match = "{level1}/**"
        var_files = ["{top}/{level1}/config/account.tfvars"]
    "##]]
    .assert_eq(&suggest(&repo));
    expect![[r#"
        dev/eu/app@default: shop dev 1
        dev/eu/db@default: shop dev 1
        prod/app@default: shop prod 2
        prod/defaulted@default: shop 2
        prod/plain@default: nothing
    "#]]
    .assert_eq(&plan_with_suggestion(&repo));
}

#[test]
fn files_that_are_alternatives_go_by_the_roots_path_or_become_workspaces() {
    let repo = Repo::new(
        r#"
#- vars/dev.tfvars app/env/dev.tfvars
name = "dev"
#- vars/prod.tfvars app/env/prod.tfvars
name = "prod"
#- app/main.tf live/dev/main.tf live/prod/main.tf
variable "name" {}
output "got" { value = var.name }
"#,
    );
    expect![[r#"
        app@dev: dev
        app@prod: prod
        live/dev@default: dev
        live/prod@default: prod
    "#]]
    .assert_eq(&plan_with_suggestion(&repo));
}

#[test]
fn what_cannot_be_worked_out_is_said_and_not_guessed() {
    let repo = Repo::new(
        r#"
#- config/common.tfvars.example
project = "made up"
#- config/backend.hcl
bucket = "b"
key    = "one state for all"
#- each/env/dev/backend.tfvars each/env/prod/backend.tfvars
bucket = "b"
key    = "k"
#- each/main.tf lacking/main.tf
terraform {
  backend "s3" {}
}
variable "project" {}
variable "token" {}
#- spaces/main.tf
terraform {
  backend "gcs" { bucket = "b" }
}
locals { name = terraform.workspace }
"#,
    );
    repo.write("tofu/main.tf", "locals { name = tofu.workspace }");
    repo.write("odd\n[[roots]]/main.tf", "locals {");
    let suggestion = suggest(&repo);
    expect![[r##"
        # Suggested by `tfwave roots --suggest`. Check it, and save it as tfwave.toml.

        # These are left for you to decide. See the end of this file.
        # [[settings]]
        # match = "**"
        # var_files = ["{top}/config/common.tfvars"]

        # [[settings]]
        # match = "each"
        # backend_files = ["env/dev/backend.tfvars"]

        # [[settings]]
        # match = "each"
        # backend_files = ["env/prod/backend.tfvars"]

        # These roots read terraform.workspace, so they are run in each workspace that they have.
        [[settings]]
        match = "spaces"
        workspaces = ["*"]

        # Only OpenTofu can read these roots.
        [[settings]]
        match = "tofu"
        engine = "tofu"

        # Could not be worked out:
        #
        # - No file gives the backend its bucket, key. Add `backend`.
        #   In lacking.
        #
        # - No file gives the variables token. Add `vars`.
        #   In each, lacking.
        #
        # - The root's files have errors, which `tfwave expand` shows.
        #   In odd?[[roots]].
        #
        # - There is a backend file for each of dev, prod. A folder has one backend in each workspace, so
        #   choose one of the commented entries.
        #   In each.
        #
        # - config/common.tfvars is missing. Make it from config/common.tfvars.example, and run --suggest
        #   again.
        #   In each, lacking.
    "##]]
    .assert_eq(&suggestion);
    repo.write("tfwave.toml", suggestion);
    assert_eq!(repo.run("roots --json").lines().len(), 5);
}

#[test]
fn atlantis_gives_workspaces_files_and_order_but_no_secret() {
    let repo = Repo::new(
        r#"
#- atlantis.yaml
version: 3
projects:
- {name: net, dir: ./net, terraform_distribution: opentofu, workflow: on-the-server}
- &app {dir: app, workspace: blue, workflow: app, depends_on: [net]}
- {<<: *app, workspace: green}
- {dir: gone}
workflows:
  app:
    plan:
      steps:
      - env: {name: AWS_REGION, value: eu-west-1}
      - env: {name: VAULT_TOKEN, value: hunter2}
      - env: {name: TF_VAR_db, value: hunter2}
      - run: curl -u me:hunter2 example.test
      - init:
          extra_args: [-backend-config=path=$WORKSPACE.tfstate, -backend-config=password=hunter2]
      - run: terraform plan -var stage=live -var user_name=hunter2 -var-file "${WORKSPACE}.tfvars" -out $PLANFILE
#- net/main.tf
output "got" { value = tofu.workspace }
#- app/main.tf
terraform {
  backend "local" {}
}
variable "colour" {}
variable "size" {}
variable "stage" {}
variable "db" { default = "" }
variable "user_name" {
  default   = ""
  sensitive = true
}
output "got" { value = "${var.colour} ${var.size} ${var.stage}" }
#- app/blue.tfvars
colour = "blue"
#- app/green.tfvars
colour = "green"
#- app/env/blue.tfvars app/env/green.tfvars
size = 1
"#,
    );
    let suggestion = suggest(&repo);
    assert!(!suggestion.contains("hunter2"));
    expect![[r##"
        # Suggested by `tfwave roots --suggest`. Check it, and save it as tfwave.toml.

        # From the projects of Atlantis.
        [[settings]]
        match = "net"
        engine = "tofu"

        [[settings]]
        match = "app"
        workspaces = ["blue", "green"]
        var_files = ["{workspace}.tfvars", "env/{workspace}.tfvars"]
        vars = { stage = "live" }
        backend = { path = "{workspace}.tfstate" }
        env = { AWS_REGION = "eu-west-1" }
        after = ["{top}/net"]

        # Could not be worked out:
        #
        # - A workflow of atlantis.yaml runs commands of its own, whose effects are not in this file.
        #   In app.
        #
        # - A workflow of atlantis.yaml sets the backend's password, which is left out because it is
        #   computed or could be a secret.
        #   In app.
        #
        # - A workflow of atlantis.yaml sets the environment variable VAULT_TOKEN, which is left out because
        #   it is computed or could be a secret.
        #   In app.
        #
        # - A workflow of atlantis.yaml sets the variable db, which is left out because it is computed or
        #   could be a secret.
        #   In app.
        #
        # - A workflow of atlantis.yaml sets the variable user_name, which is left out because it is
        #   computed or could be a secret.
        #   In app.
        #
        # - The workflow on-the-server is not defined in atlantis.yaml.
        #   In net.
        #
        # - atlantis.yaml has a project in gone, where no root was found.
    "##]]
    .assert_eq(&suggestion);
    expect![[r#"
        app@blue: blue 1 live
        app@green: green 1 live
        net@default: default
    "#]]
    .assert_eq(&plan_with_suggestion(&repo));
}

#[test]
fn digger_and_terramate_give_settings_and_order() {
    let repo = Repo::new(
        r#"
#- digger.yml
projects:
- {name: net, dir: net, opentofu: true}
generate_projects:
  blocks:
  - {include: "apps/*", exclude: apps/old, workflow: app}
workflows:
  app:
    env_vars:
      state:
      - {name: AWS_PROFILE, value: ops}
      - {name: AWS_SECRET_ACCESS_KEY, value_from: KEY}
    plan:
      steps:
      - init
      - plan:
        extra_args: [-var-file=../app.tfvars]
#- apps/app.tfvars apps/a/main.tf apps/b/main.tf apps/old/main.tf net/main.tf net/dns/main.tf
#- net/stack.tm.hcl
stack { tags = ["base"] }
#- net/dns/stack.tm.hcl
stack { before = ["/apps/b"] }
#- apps/a/stack.tm.hcl
stack { after = ["tag:base"] }
#- apps/b/stack.tm.hcl
stack { after = ["../a"] }
"#,
    );
    expect![[r##"
        # Suggested by `tfwave roots --suggest`. Check it, and save it as tfwave.toml.

        # From the projects of Digger.
        [[settings]]
        match = "apps/{a,b}"
        var_files = ["../app.tfvars"]
        env = { AWS_PROFILE = "ops" }

        [[settings]]
        match = "net"
        engine = "tofu"

        # From the order of Terramate's stacks.
        [[settings]]
        match = "apps/b"
        after = ["{top}/apps/a", "{top}/net/dns"]

        [[settings]]
        match = "apps/a"
        after = ["{top}/net"]

        [[settings]]
        match = "net/dns"
        after = ["{top}/net"]

        # Could not be worked out:
        #
        # - A workflow of digger.yml sets the environment variable AWS_SECRET_ACCESS_KEY, which is left out
        #   because it is computed or could be a secret.
        #   In apps/a, apps/b.
    "##]]
    .assert_eq(&suggest(&repo));
}
