use tfwave_fetch::Tool;

use crate::machine::{Machine, assert_says};
use crate::server::Server;

#[test]
fn a_token_comes_from_the_environment_then_files_then_the_helper() {
    let mut machine = Machine::new();
    machine.set("TF_TOKEN_my__host_example", "variable");
    machine.set("TF_TOKEN_xn____caf__dma_example", "punycode");
    machine.write(
        ".terraformrc",
        r#"
        credentials "my-host.example" { token = "overridden" }
        credentials "RC.example:443" { token = "rc" }
        credentials_helper "shell" { args = ["-c", "printf '{\"token\": \"%s %s\"}' $0 $1"] }
        "#,
    );
    machine.write(".terraform.d/credentials.tfrc.json", r#"{"credentials": {"login.example": {"token": "login"}}}"#);
    std::fs::create_dir(machine.path(".terraform.d/plugins")).unwrap();
    std::os::unix::fs::symlink("/bin/sh", machine.path(".terraform.d/plugins/terraform-credentials-shell")).unwrap();
    let fetcher = machine.fetcher();
    for (host, token) in [
        ("my-host.example", "variable"),
        ("café.example", "punycode"),
        ("rc.example", "rc"),
        ("login.example", "login"),
        ("other.example", "get other.example"),
    ] {
        assert_eq!(fetcher.token(host).unwrap().as_deref(), Some(token));
    }
    machine.set("TF_CLI_CONFIG_FILE", "missing.tfrc");
    assert_eq!(machine.fetcher().token("login.example"), Ok(None));
}

#[test]
fn a_broken_configuration_is_named_but_not_quoted() {
    let machine = Machine::new();
    machine.write(".terraformrc", "credentials \"a.example\" {\n token = \"hunter2\n}");
    let message = machine.fetcher().token("a.example").unwrap_err().to_string();
    assert_says(&message, ".terraformrc, there is a syntax error on line 2");
    assert!(!message.contains("hunter2"));
}

#[test]
fn a_host_block_replaces_discovery() {
    let machine = Machine::new();
    let server = Server::start();
    let service = |id| machine.fetcher().service(&server.host, id, None).map(String::from);
    assert_eq!(service("modules.v1"), Ok(format!("https://{}/modules/", server.host)));
    machine.write(
        ".terraformrc",
        format!(r#"host "{}" {{ services = {{ "tfe.v2" = "https://a.example/api" }} }}"#, server.host),
    );
    assert_eq!(service("tfe.v2").unwrap(), "https://a.example/api/");
    assert_says(&service("modules.v1").unwrap_err().to_string(), "does not offer");
    assert_eq!(server.requests().len(), 1);
}

#[test]
fn a_token_does_not_follow_a_redirect() {
    let machine = Machine::new();
    let server = Server::start();
    let other = Server::start();
    let path = "/.well-known/terraform.json";
    server.answer(path, &format!("302 Found\r\nLocation: https://{}{path}", other.host), "");
    let url = machine.fetcher().service(&server.host, "modules.v1", Some("key")).unwrap();
    assert_eq!(url.as_str(), format!("https://{}/modules/", other.host));
    assert_eq!(other.requests(), [path]);
}

#[test]
fn the_token_of_tofu_login_is_for_opentofu_alone() {
    let mut machine = Machine::new();
    machine.set("XDG_CONFIG_HOME", machine.path("config").display());
    machine.write("config/opentofu/credentials.tfrc.json", r#"{"credentials": {"a.example": {"token": "login"}}}"#);
    let token = |tool| machine.fetcher().of(tool).token("a.example").unwrap();
    assert_eq!([Tool::Terraform, Tool::Tofu].map(token), [None, Some("login".to_owned())]);
}

#[test]
fn a_download_takes_its_hosts_login_from_netrc() {
    let mut machine = Machine::new();
    let server = Server::start();
    server.answer("/a.zip", "302 Found\r\nLocation: /b.zip", "");
    server.serve("/b.zip", crate::modules::zip("main.tf", "text"));
    let source = format!("https://{}/a.zip", server.host);
    let requests = |machine: &Machine| {
        assert_eq!(machine.module(&source, None), "text");
        server.requests()
    };
    machine.write(".netrc", "machine other.example login a password b");
    assert_eq!(requests(&machine), ["/a.zip", "/b.zip"]);
    machine.write("logins", format!("# Saved on Windows.\r\nmachine {}\r\nlogin me\r\npassword pw\r\n", server.host));
    machine.set("NETRC", "logins");
    assert_eq!(requests(&machine), ["/a.zip bWU6cHc=", "/b.zip bWU6cHc="]);
    machine.write("logins", "hunter2");
    let refusal = machine.module(&source, None);
    assert!(refusal.contains("not a valid .netrc") && !refusal.contains("hunter2"), "{refusal}");
}
