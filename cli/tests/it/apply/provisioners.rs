//! Provisioners that name their own resource in full.

use crate::fixture::Repo;

#[test]
fn a_provisioner_sees_its_own_object_by_name() {
    let repo = Repo::new(
        r#"
#- main.tf
resource "terraform_data" "single" {
  input = "alpha"
  connection { host = terraform_data.single.output }
  provisioner "local-exec" { command = "echo ${terraform_data.single.output} >single" }
}
resource "terraform_data" "counted" {
  count = 1
  input = "beta"
  provisioner "local-exec" { command = "echo ${terraform_data.counted[count.index].output} >counted" }
}
"#,
    );
    repo.apply("");
    assert_eq!([repo.read("single"), repo.read("counted")], ["alpha\n", "beta\n"]);
}

#[test]
fn an_instance_waits_for_the_one_that_it_names() {
    let repo = Repo::new(
        r#"
#- main.tf
resource "terraform_data" "node" {
  for_each = toset(["a", "leader"])
  input    = each.key
  provisioner "local-exec" { command = "echo ${each.key} ${terraform_data.node["leader"].output} >>log" }
}
"#,
    );
    repo.save_plan("");
    assert_eq!(repo.apply_saved("--parallelism 1").status, 0);
    repo.edit("main.tf", r#""a", "#, r#""a", "b", "#);
    repo.apply("");
    assert_eq!(repo.read("log"), "leader leader\na leader\nb leader\n");
}
