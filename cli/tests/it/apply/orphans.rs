//! What the state holds and the configuration no longer has.

use serde_json::json;

use crate::fixture::Repo;

#[test]
fn orphans_of_one_resource_each_need_the_provider_that_made_them() {
    let repo = Repo::new(
        r#"
#- main.tf
provider "terraform" { alias = "other" }
resource "terraform_data" "a" {}
resource "terraform_data" "b" { provider = terraform.other }
"#,
    );
    repo.apply("");
    let moves = "moved {\nfrom = terraform_data.a\nto = terraform_data.gone[0]\n}\n\
                 moved {\nfrom = terraform_data.b\nto = terraform_data.gone[1]\n}\n";
    repo.write("main.tf", moves);
    let run = repo.run("plan");
    assert_eq!(run.status, 1);
    assert!(run.stdout.contains("terraform_data.gone[1] was created with"), "{run:?}");

    repo.write("providers.tf", r#"provider "terraform" { alias = "other" }"#);
    repo.apply("");
    assert!(repo.objects(".").is_empty());
}

#[test]
fn a_destroy_removes_an_output_that_has_become_null() {
    let repo = Repo::new("#- main.tf\nresource \"terraform_data\" \"it\" {}\noutput \"size\" { value = 1 }");
    repo.apply("");
    repo.edit("main.tf", "value = 1", "value = null");
    repo.apply("--destroy");
    assert_eq!(repo.state(".")["outputs"], json!({}));
}
