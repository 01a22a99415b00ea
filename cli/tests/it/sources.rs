//! Looking up the sources of modules.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use crate::fixture::Repo;

#[test]
fn the_sources_of_all_roots_are_looked_up_together_and_once() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let host = listener.local_addr().unwrap();
    let call = |name: &str| format!("module \"{name}\" {{ source = \"http://{host}/{name}.zip\" }}\n");
    let repo = Repo::new("#- b/main.tf\nmodule \"m\" { source = \"../modules/m\" }");
    repo.write("a/main.tf", call("one") + &call("two"));
    repo.write("modules/m/main.tf", call("three"));
    repo.write("c/main.tf", call("four") + &call("one"));
    // No request is answered until all four are waiting, and a fifth would be refused.
    std::thread::spawn(move || {
        let sockets: Vec<_> = listener.incoming().take(4).flatten().collect();
        for mut socket in sockets {
            BufReader::new(&socket).lines().map_while(Result::ok).find(String::is_empty);
            let empty_zip = "PK\x05\x06".to_owned() + &"\0".repeat(18);
            write!(socket, "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 22\r\n\r\n{empty_zip}").unwrap();
        }
    });
    assert_eq!(repo.run("plan --json --jobs 1").statuses(), ["a: clean", "b: clean", "c: clean"]);

    assert_eq!(repo.run("plan --json b").statuses(), ["b: error"]);
    assert_eq!(repo.run("expand --json b").statuses(), ["b: partial"]);
    assert_eq!(repo.run("plan --json --offline b").statuses(), ["b: clean"]);
}

#[test]
fn a_copy_that_terraform_installed_does_not_hide_a_tag_that_has_moved() {
    let origin = Repo::new("#- main.tf\noutput \"age\" { value = \"new\" }").commit();
    origin.git("tag v1");
    let source = format!("git::file://{}?ref=v1", origin.path().display());
    let repo = Repo::new(&format!(
        r#"
#- main.tf
module "m" {{ source = "{source}" }}
output "age" {{ value = module.m.age }}
#- .terraform/modules/modules.json
{{"Modules": [{{"Key": "m", "Source": "{source}", "Dir": ".terraform/modules/m"}}]}}
#- .terraform/modules/m/main.tf
output "age" {{ value = "old" }}
"#
    ));
    let age = |arguments| repo.run(arguments).lines()[0]["plan"]["output_changes"]["age"]["after"].clone();
    assert_eq!([age("plan --json --offline"), age("plan --json")], ["old", "new"]);
}
