//! Several roots, in the order of their links.

use crate::fixture::Repo;

const LINKED: &str = r#"
#- network/main.tf
resource "terraform_data" "it" {
  input = 2
  provisioner "local-exec" { command = "sleep 0.2; test ! -f broken && echo network >>../log" }
  provisioner "local-exec" {
    when    = destroy
    command = "echo network >>../log"
  }
}
output "id" { value = terraform_data.it.id }
output "size" { value = terraform_data.it.output }
#- app/main.tf
data "terraform_remote_state" "network" {
  backend = "local"
  config  = { path = "../network/terraform.tfstate" }
}
resource "terraform_data" "it" {
  input = data.terraform_remote_state.network.outputs.id
  provisioner "local-exec" { command = "echo app >>../log" }
  provisioner "local-exec" {
    when    = destroy
    command = "sleep 0.2; echo app >>../log"
  }
}
output "network" { value = terraform_data.it.output }
#- other/main.tf
resource "terraform_data" "it" {}
"#;

#[test]
fn a_root_is_applied_after_those_that_it_reads_and_destroyed_before_them() {
    let repo = Repo::new(LINKED);
    repo.apply("--cascade");
    assert_eq!(repo.state("app")["outputs"]["network"], repo.state("network")["outputs"]["id"]);
    repo.apply("--destroy");
    assert_eq!(repo.read("log"), "network\napp\napp\nnetwork\n");
}

#[test]
fn a_failed_root_stops_only_those_that_read_it() {
    let repo = Repo::new(LINKED);
    repo.write("network/broken", "");
    repo.save_plan("--cascade");
    assert_eq!(repo.apply_saved("").statuses(), ["app: skipped", "network: error", "other: applied"]);
}

#[test]
fn a_count_that_waits_for_another_root_converges() {
    let repo = Repo::new(LINKED);
    repo.write(
        "app/more.tf",
        r#"resource "terraform_data" "more" { count = data.terraform_remote_state.network.outputs.size }"#,
    );
    repo.save_plan("--cascade --allow-deferred");
    assert_eq!(repo.apply_saved("--converge").statuses(), ["app: applied", "network: applied", "other: applied"]);
    assert_eq!(repo.objects("app"), ["network", "it", "more[0]", "more[1]"]);
}

#[test]
fn roots_and_objects_are_applied_at_the_same_time() {
    let repo = Repo::new(
        r#"
#- a/main.tf b/main.tf
resource "terraform_data" "it" {
  count = 2
  provisioner "local-exec" {
    command = "echo >>../log; for _ in $(seq 600); do [ $(wc -l <../log) = 4 ] && exit; sleep 0.1; done; false"
  }
}
"#,
    );
    assert_eq!(repo.apply("").done().len(), 4);
}
