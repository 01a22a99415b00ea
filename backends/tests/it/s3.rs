//! Which credentials sign a request, and how failures are told apart. The emulator's tests cover the rest.

use std::fs;

use serde_json::{Value as Json, json};
use tfwave_backends::{AwsRole, ErrorKind};

use crate::server::{Answer, Seen, Server};
use crate::support::{Root, merged, state_named};

/// The access key that signed a request.
fn signer(seen: &Seen) -> &str {
    seen.header("authorization").split(['=', '/']).nth(1).unwrap_or("unsigned")
}

/// A state is named for the key that read it, and a role's key for the chain that led to it, such as `base>role`.
fn aws() -> Server {
    let server = Server::start();
    server.route("GET /bucket/", |seen| Answer::new(200, state_named(signer(seen)))).route("POST /", |seen| {
        let token = seen.field("WebIdentityToken");
        let key = format!("{}&gt;{}", if token.is_empty() { signer(seen) } else { &token }, seen.field("RoleArn"));
        let rest = "<SecretAccessKey>s</SecretAccessKey><SessionToken>session</SessionToken>\
            <Expiration>2999-01-01T00:00:00Z</Expiration><Account>123456789012</Account>\
            <Arn>arn</Arn><UserId>user</UserId><AccountAliases><member>acme</member></AccountAliases>";
        Answer::new(200, format!("<Response><Result><AccessKeyId>{key}</AccessKeyId>{rest}</Result></Response>"))
    });
    server
}

fn root_at(server: &Server) -> Root {
    Root::in_process(&[("AWS_ENDPOINT_URL", &server.url), ("AWS_REGION", "eu-west-1")])
}

fn with_keys(root: Root) -> Root {
    root.env("AWS_ACCESS_KEY_ID", "env").env("AWS_SECRET_ACCESS_KEY", "hunter2")
}

fn config(extra: Json) -> Json {
    merged(json!({"bucket": "bucket", "key": "app/state"}), extra)
}

#[track_caller]
fn identity(root: &Root, extra: Json) -> String {
    root.name("s3", &config(extra), "default")
}

const CREDENTIALS: &str = "\u{feff}[default]\r\naws_access_key_id = default\r\naws_secret_access_key = s\r\n\
    [base] # a comment\r\n  aws_access_key_id=base ; another\r\n  aws_secret_access_key=s\r\n";

#[test]
fn arguments_outrank_the_environment_which_outranks_aws_profile() {
    let server = aws();
    let root = root_at(&server);
    root.write_home(".aws/credentials", CREDENTIALS);
    assert_eq!(identity(&root, json!({})), "default");
    let root = root.env("AWS_PROFILE", "base");
    assert_eq!(identity(&root, json!({})), "base");
    let root = with_keys(root);
    assert_eq!(identity(&root, json!({})), "env");
    assert_eq!(identity(&root, json!({"profile": "default"})), "default");
    assert_eq!(identity(&root, json!({"profile": "default", "use_legacy_workflow": true})), "env");
    assert_eq!(identity(&root, json!({"access_key": "given", "secret_key": "s", "token": "t"})), "given");
    assert_eq!(server.last("GET").header("x-amz-security-token"), "t");
}

#[test]
fn profiles_chain_and_each_role_is_assumed_once() {
    let server = aws();
    let root = root_at(&server);
    root.write_home(".aws/credentials", CREDENTIALS).write_home(
        ".aws/config",
        "[profile a]\nrole_arn = a\nsource_profile = base\nexternal_id = x\n\
         [profile b]\nrole_arn = b\nsource_profile = a\n\
         [profile own]\nrole_arn = c\nsource_profile = own\naws_access_key_id = own\naws_secret_access_key = s\n\
         [profile from-env]\nrole_arn = d\ncredential_source = Environment\n",
    );
    let role = json!({"role_arn": "last", "duration": "1h30m", "tags": {"team": "a b"}, "policy_arns": ["p"]});
    for root in [&root, &root.sibling()] {
        assert_eq!(identity(root, json!({"profile": "b", "assume_role": role})), "base>a>b>last");
    }
    let [first, _, last] = &server.seen("POST")[..] else { panic!("a role was assumed again") };
    assert_eq!(first.field("ExternalId"), "x");
    let fields = ["DurationSeconds", "Tags.member.1.Value", "PolicyArns.member.1.arn"];
    assert_eq!(fields.map(|name| last.field(name)), ["5400", "a b", "p"]);
    assert_eq!(identity(&root, json!({"profile": "own"})), "own>c");
    assert_eq!(identity(&with_keys(root), json!({"profile": "from-env"})), "env>d");
}

#[test]
fn a_web_identity_token_is_read_from_each_roots_own_folder() {
    let server = aws();
    let first = root_at(&server);
    let second = first.sibling();
    first.write("token", "one\n");
    second.write("token", "two");
    let by_argument = json!({"assume_role_with_web_identity": {"role_arn": "r", "web_identity_token_file": "token"}});
    assert_eq!([&first, &second].map(|root| identity(root, by_argument.clone())), ["one>r", "two>r"]);
    let by_variables = first.env("AWS_ROLE_ARN", "e").env("AWS_WEB_IDENTITY_TOKEN_FILE", "token");
    assert_eq!(identity(&by_variables, json!({})), "one>e");
}

#[test]
fn a_credential_process_runs_once_until_its_keys_expire() {
    for (expiration, runs) in [("2999-01-01T00:00:00Z", "x"), ("2001-01-01T00:00:00Z", "xx")] {
        let server = aws();
        let root = root_at(&server);
        let printed = json!({"Version": 1, "AccessKeyId": "process", "SecretAccessKey": "s", "Expiration": expiration});
        root.write_home(
            ".aws/config",
            format!("[default]\ncredential_process = printf x >>~/runs && echo '{printed}'"),
        );
        assert_eq!([&root, &root.sibling()].map(|root| identity(root, json!({}))), ["process"; 2]);
        assert_eq!(fs::read_to_string(root.home().join("runs")).unwrap(), runs);
    }
}

#[test]
fn an_sso_session_uses_the_token_that_the_aws_cli_cached() {
    let server = aws();
    let keys = json!({"accessKeyId": "sso", "secretAccessKey": "s", "sessionToken": "t", "expiration": 32e12 as u64});
    server.on("GET /federation/credentials?role_name=Admin&account_id=1", 200, json!({"roleCredentials": keys}));
    let root = root_at(&server);
    root.write(
        "aws.ini",
        "[profile dev]\nsso_session = acme\nsso_account_id = 1\nsso_role_name = Admin\n\
         [sso-session acme]\nsso_region = eu-west-1\nsso_start_url = https://acme.test/start\n",
    );
    // The file is named for the SHA-1 of the session's name.
    let token = json!({"accessToken": "cached", "expiresAt": "2999-01-01T00:00:00Z"});
    root.write_home(".aws/sso/cache/293abb6b76d7791c0732cc517d38c4b5c734b87f.json", token.to_string());
    assert_eq!(identity(&root, json!({"profile": "dev", "shared_config_files": ["aws.ini"]})), "sso");
    assert_eq!(server.last("GET /federation").header("x-amz-sso_bearer_token"), "cached");
}

#[test]
fn a_container_asks_its_endpoint() {
    let server = aws();
    let keys =
        json!({"AccessKeyId": "task", "SecretAccessKey": "s", "Token": "t", "Expiration": "2999-01-01T00:00:00Z"});
    server.on("GET /task", 200, keys);
    let root = root_at(&server).env("AWS_CONTAINER_CREDENTIALS_FULL_URI", &format!("{}/task", server.url));
    assert_eq!(identity(&root, json!({})), "task");
}

#[test]
fn a_broken_source_never_leads_on_to_another_identity() {
    let server = aws();
    let root = with_keys(root_at(&server));
    root.write_home(
        ".aws/config",
        "[profile loop]\nrole_arn = a\nsource_profile = loop\n[profile lost]\nrole_arn = a\nsource_profile = gone\n\
         [profile fails]\ncredential_process = exit 3\n[profile babbles]\ncredential_process = echo hunter2\n",
    );
    let causes = [
        ("nowhere", "`nowhere`"),
        ("loop", "own source"),
        ("lost", "`gone`"),
        ("fails", "status 3"),
        ("babbles", "version 1"),
    ];
    for (profile, cause) in causes {
        root.check_error("s3", &config(json!({"profile": profile})), "default", ErrorKind::Credentials, cause);
    }
    root_at(&server).check_error("s3", &config(json!({})), "default", ErrorKind::Credentials, "No AWS credentials");
    server.on(
        "POST /",
        403,
        "<ErrorResponse><Error><Code>AccessDenied</Code><Message>hunter2</Message></Error></ErrorResponse>",
    );
    let with_role = config(json!({"assume_role": {"role_arn": "r"}}));
    root.check_error("s3", &with_role, "default", ErrorKind::Credentials, "AccessDenied");
    assert!(server.seen("GET").is_empty());
}

#[test]
fn the_account_must_be_allowed() {
    let server = aws();
    let root = with_keys(root_at(&server));
    assert_eq!(identity(&root, json!({"allowed_account_ids": [123456789012_u64]})), "env");
    for rule in [json!({"allowed_account_ids": ["1"]}), json!({"forbidden_account_ids": ["123456789012"]})] {
        root.check_error("s3", &config(rule), "default", ErrorKind::Denied, "123456789012");
    }
}

#[test]
fn a_profile_can_give_the_endpoint() {
    let server = aws();
    let root = with_keys(Root::new());
    let services = format!("[services local]\ns3 =\n  endpoint_url = {}\n", server.url);
    root.write_home(
        ".aws/config",
        format!("[default]\nservices = local\nendpoint_url = {}/other\n{services}", server.url),
    );
    assert_eq!(identity(&root, json!({"region": "eu-west-1"})), "env");
}

#[test]
fn a_customer_key_is_sent_with_its_digest() {
    let server = aws();
    let key = format!("{}=", "A".repeat(43));
    identity(&with_keys(root_at(&server)), json!({"sse_customer_key": key, "encrypt": true}));
    let digest = server.last("GET").header("x-amz-server-side-encryption-customer-key-md5").to_owned();
    assert_eq!(digest, "cLyPS3KoaSFGi/joRB3OUQ==");
}

#[test]
fn only_a_missing_key_is_no_state() {
    let server = aws();
    let check = |kind, cause| with_keys(root_at(&server)).check_error("s3", &config(json!({})), "default", kind, cause);
    server.on("GET /", 403, "<Error><Code>AccessDenied</Code><Message>hunter2</Message></Error>");
    check(ErrorKind::Denied, "s3://bucket/app/state");
    server.on("GET /", 404, "<html>not S3 at all</html>");
    check(ErrorKind::Unreadable, "404");
    server.on("GET /", 503, "<Error><Code>SlowDown</Code></Error>");
    check(ErrorKind::Unavailable, "SlowDown");
    server.route("GET /", |_| Answer::new(301, "").with("x-amz-bucket-region", "us-east-2"));
    check(ErrorKind::Configuration, "in us-east-2");
}

#[test]
fn to_other_roots_a_missing_state_is_empty_only_in_a_named_workspace() {
    let server = aws();
    server.on("GET /", 404, "<Error><Code>NoSuchKey</Code></Error>");
    let read = |workspace| with_keys(root_at(&server)).remote_name("s3", &config(json!({})), workspace).unwrap();
    assert_eq!((read("default"), read("prod")), (None, Some("empty".to_owned())));
}

#[test]
fn bad_arguments_are_refused_by_name() {
    let server = aws();
    for (extra, cause) in [
        (json!({"lock_table": "t"}), "no argument \"lock_table\""),
        (json!({"role_arn": "r", "assume_role": {"role_arn": "r"}}), "together with"),
        (json!({"max_retries": -1}), "`max_retries`"),
        (json!({"assume_role": {"role": "r"}}), "no argument \"role\""),
        (json!({"endpoints": {"s4": "x"}}), "no argument \"s4\""),
        (json!({"bucket": null}), "`bucket`"),
        (json!({"bucket": "a--use1-az4--x-s3"}), "directory bucket"),
        (json!({"key": "/state"}), "slash"),
        (json!({"access_key": "hunter2"}), "`secret_key`"),
        (json!({"use_path_style": "hunter2"}), "true or false"),
    ] {
        with_keys(root_at(&server)).check_error("s3", &config(extra), "default", ErrorKind::Configuration, cause);
    }
}

#[test]
fn a_role_can_be_given_outside_assume_role() {
    let server = aws();
    let role = json!({
        "role_arn": "r", "session_name": "s", "external_id": "x", "assume_role_duration_seconds": 900,
        "assume_role_policy": "p", "assume_role_policy_arns": ["a"], "assume_role_tags": {"k": "v"},
        "assume_role_transitive_tag_keys": ["k"],
    });
    assert_eq!(identity(&with_keys(root_at(&server)), role), "env>r");
    let fields = "RoleSessionName ExternalId DurationSeconds Policy PolicyArns.member.1.arn Tags.member.1.Value \
        TransitiveTagKeys.member.1";
    let sent: Vec<_> = fields.split(' ').map(|name| server.last("POST").field(name)).collect();
    assert_eq!(sent, ["s", "x", "900", "p", "a", "v", "k"]);
}

#[test]
fn aws_is_asked_each_question_once_whatever_else_roots_set() {
    let server = aws();
    let first = with_keys(Root::in_process(&[("AWS_ENDPOINT_URL", &server.url)]));
    let second = with_keys(first.sibling()).env("OTHER", "1");
    let role = AwsRole { arn: "r".into(), duration: Some(900), ..AwsRole::default() };
    for root in [&first, &second] {
        root.with_states(&json!({}), |states, _| {
            assert_eq!(states.aws_caller().unwrap().account, "123456789012");
            assert_eq!(states.aws_account_alias().unwrap(), "acme");
            assert_eq!(states.aws_role_variables(&role).unwrap()[0], ("AWS_ACCESS_KEY_ID".into(), "env>r".into()));
        });
    }
    assert_eq!(server.seen("POST").len(), 3);
    assert_eq!(server.last("POST").field("DurationSeconds"), "900");
    first.write("token", "from-file");
    for (token, key) in [("token", "from-file>r"), ("given", "given>r")] {
        let role = AwsRole { web_identity_token: Some(token.into()), ..role.clone() };
        assert_eq!(first.with_states(&json!({}), |states, _| states.aws_role_variables(&role)).unwrap()[0].1, key);
    }
}
