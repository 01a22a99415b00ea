//! Laws, limits and the parts that the conformance cases cannot reach. Those cases hold Terraform's own answers.

use std::io::{self, Read};

use fastrand::Rng;

use super::{Answer, Surroundings, TABLE, encoding, find, gzip, literal};
use crate::arena::{Arena, Arenas};
use crate::host::Files;
use crate::ir::Dialect;
use crate::value::{Marks, Record, Type, Value, json};

/// What `terraform metadata functions -json` lists in Terraform 1.15.5, but for `try` and `can`.
const NAMES: &str = "abs abspath alltrue anytrue base64decode base64encode base64gzip base64sha256 base64sha512 \
    basename bcrypt ceil chomp chunklist cidrhost cidrnetmask cidrsubnet cidrsubnets coalesce \
    coalescelist compact concat contains convert csvdecode dirname distinct element endswith \
    ephemeralasnull file filebase64 filebase64sha256 filebase64sha512 fileexists filemd5 fileset \
    filesha1 filesha256 filesha512 flatten floor format formatdate formatlist indent index \
    issensitive join jsondecode jsonencode keys length log lookup lower matchkeys max md5 merge \
    min nonsensitive one parseint pathexpand plantimestamp pow range regex regexall replace \
    reverse rsadecrypt sensitive setintersection setproduct setsubtract setunion sha1 sha256 \
    sha512 signum slice sort split startswith strcontains strrev substr sum templatefile \
    templatestring textdecodebase64 textencodebase64 timeadd timecmp timestamp title tobool \
    tolist tomap tonumber toset tostring transpose trim trimprefix trimspace trimsuffix upper \
    urlencode uuid uuidv5 values yamldecode yamlencode zipmap";

const FILES: [(&str, &[u8]); 6] = [
    ("/root/d/.dot", b""),
    ("/root/d/a.txt", b"\xef\xbb\xbfa\r\n"),
    ("/root/d/b.json", b"\xff"),
    ("/root/d/s/c.txt", b""),
    ("/root/d/s/t/e.txt", b""),
    ("/home/me/key", b"k"),
];

struct Disk;

impl Files for Disk {
    fn folder(&self) -> &str {
        "/root"
    }

    fn home(&self) -> Option<&str> {
        Some("/home/me")
    }

    fn read(&self, path: &str) -> io::Result<Vec<u8>> {
        let path = super::path::absolute(self, path);
        FILES.iter().find(|file| file.0 == path).map(|file| file.1.to_vec()).ok_or(io::ErrorKind::NotFound.into())
    }

    fn exists(&self, path: &str) -> io::Result<bool> {
        Ok(self.read(path).is_ok())
    }

    fn list(&self, folder: &str, max_depth: usize) -> io::Result<Vec<String>> {
        let inside = FILES.iter().filter_map(|file| file.0.strip_prefix(folder)?.strip_prefix('/'));
        Ok(inside.filter(|name| name.split('/').count() <= max_depth).map(String::from).collect())
    }
}

impl<'a> Surroundings<'a> for Disk {
    fn files(&self) -> Option<&'a dyn Files> {
        Some(&Disk)
    }

    fn plan_timestamp(&self) -> Option<&'a str> {
        None
    }

    fn render(&self, _: &str, _: &'a Record<'a>) -> Answer<'a> {
        Ok(Value::EMPTY_STRING)
    }
}

fn call<'a>(arena: &Arena<'a>, name: &str, arguments: &[Value<'a>]) -> Answer<'a> {
    super::call(find(name).or_else(|| super::find_in(Dialect::Tofu, name)).expect(name), arena, &Disk, arguments)
}

/// Calls a function with the items of a JSON array. Returns the result as JSON, or the error's detail.
fn call_json(name: &str, arguments: &str) -> Result<String, String> {
    let arenas = Arenas::default();
    let arena = &arenas.lend();
    let result = call(arena, name, json::decode_implied(arena, arguments).unwrap().children());
    let text = result.and_then(|value| call(arena, "jsonencode", &[value]));
    text.map(|text| text.as_str().unwrap().to_owned()).map_err(|error| error.detail().to_owned())
}

fn random_text(rng: &mut Rng, pieces: &[&str], max_pieces: usize) -> String {
    (0..rng.usize(..=max_pieces)).map(|_| *rng.choice(pieces).unwrap()).collect()
}

/// Pieces of text that are awkward to quote.
const AWKWARD: &[&str] =
    &["a", "word word", " ", "  ", "\n", "\r", "\t", "\"", "'", "\\", ": ", "#", "- ", "1", "é", "🚀", "\u{2028}", ","];

fn random_value<'a>(arena: &Arena<'a>, rng: &mut Rng, depth: u32) -> Value<'a> {
    let length = rng.usize(..4);
    match rng.u8(..if depth == 0 { 4 } else { 7 }) {
        0 => rng.choice([Value::NULL, Value::Bool(true), Value::Bool(false)]).unwrap(),
        1 => Value::Int(rng.i64(..) >> rng.u8(..64)),
        2 | 3 => arena.string(&random_text(rng, AWKWARD, 1 << (2 * length))),
        4 => arena.tuple(arena.collect((0..length).map(|_| random_value(arena, rng, depth - 1)))),
        _ => arena.object_from(arena.collect(
            (0..length).map(|_| (arena.str(&random_text(rng, AWKWARD, 4)), random_value(arena, rng, depth - 1))),
        )),
    }
}

#[test]
fn the_functions_are_those_that_terraform_lists() {
    // Terraform knows `list` and `map` only to say what replaced them.
    let names = TABLE.iter().enumerate().filter(|&(at, function)| find(function.name) == Some(at as u16));
    let names: Vec<_> =
        names.map(|(_, function)| function.name).filter(|name| !["list", "map"].contains(name)).collect();
    assert_eq!(names, NAMES.split(' ').collect::<Vec<_>>());
    assert_eq!(find("core::upper").map(super::name), Some("upper"));
}

#[test]
fn decoding_undoes_encoding() {
    let arenas = Arenas::default();
    let mut rng = Rng::with_seed(1);
    let arena = &arenas.lend();
    for _ in 0..800 {
        let value = random_value(arena, &mut rng, 3);
        let text = arena.string(&random_text(&mut rng, AWKWARD, 20));
        let charset = arena.string(rng.choice(["UTF-8", "UTF-16", "UTF-16LE", "GB18030"]).unwrap());
        for (encode, decode, arguments) in [
            ("jsonencode", "jsondecode", &[value][..]),
            ("yamlencode", "yamldecode", &[value]),
            ("jsonencode", "yamldecode", &[value]),
            ("base64encode", "base64decode", &[text]),
            ("textencodebase64", "textdecodebase64", &[text, charset]),
        ] {
            let encoded = call(arena, encode, arguments).unwrap();
            let decoded = call(arena, decode, &[&[encoded], &arguments[1..]].concat());
            assert!(decoded.is_ok_and(|decoded| decoded.raw_equals(arguments[0])), "{decode}({encoded:?})");
        }
    }
}

#[test]
fn joining_undoes_splitting() {
    let arenas = Arenas::default();
    let mut rng = Rng::with_seed(2);
    let arena = &arenas.lend();
    for _ in 0..500 {
        let [separator, text] = [2, 20].map(|length| arena.string(&random_text(&mut rng, AWKWARD, length)));
        let pieces = call(arena, "split", &[separator, text]).unwrap();
        assert_eq!(call(arena, "join", &[separator, pieces]).unwrap().as_str(), text.as_str());
    }
}

#[test]
fn another_decompressor_reads_our_gzip() {
    let mut rng = Rng::with_seed(3);
    for (length, alphabet) in [(0, 1), (1, 1), (5, 1), (300, 255), (3000, 2), (70_000, 255), (140_000, 15)] {
        let input: Vec<u8> = (0..length).map(|_| rng.u8(..=alphabet)).collect();
        let mut output = Vec::new();
        flate2::read::GzDecoder::new(&gzip::compress(&input)[..]).read_to_end(&mut output).unwrap();
        assert!(output == input, "{length} bytes");
    }
    assert_eq!(Some(gzip::compress(b"a")), encoding::decode_base64("H4sIAAAAAAAA/0oEAAAA//8BAAD//0O+t+gBAAAA"));
}

#[test]
fn a_sum_may_leave_the_years_that_a_timestamp_can_name() {
    let arenas = Arenas::default();
    let arena = &arenas.lend();
    for (start, duration, sum) in [
        ("9999-12-31T23:00:00Z", "1440h", "10000-02-29T23:00:00Z"),
        ("0000-01-01T00:00:00+01:00", "-1s", "-0001-12-31T23:59:59+01:00"),
    ] {
        let answer = call(arena, "timeadd", &[arena.string(start), arena.string(duration)]);
        assert_eq!(answer.ok().and_then(|value| value.as_str()), Some(sum));
    }
}

#[test]
fn no_text_makes_a_parser_panic() {
    let syntax =
        "- ? : , [ ] { } & * ! !! | > + 2 # ' \" \\ % --- ... << a é \u{2028} ( ) (? ^ $ . / :: 0 x p Q h 99999999999";
    let pieces: Vec<_> = syntax.split(' ').chain([" ", " ", ": ", "- ", "\n", "\n ", "\r", "\t"]).collect();
    let arenas = Arenas::default();
    let mut rng = Rng::with_seed(4);
    let arena = &arenas.lend();
    let time = arena.string("2024-01-31T08:30:00Z");
    for _ in 0..2000 {
        let text = arena.string(&random_text(&mut rng, &pieces, 8));
        for (name, arguments) in [
            ("yamldecode", &[text][..]),
            ("csvdecode", &[text]),
            ("regexall", &[text, text]),
            ("replace", &[time, arena.string("/(T)/"), text]),
            ("format", &[text, Value::Int(-1)]),
            ("formatdate", &[text, time]),
            ("timeadd", &[time, text]),
            ("cidrhost", &[text, Value::Int(1)]),
            ("fileset", &[arena.string("d"), text]),
        ] {
            assert!(call(arena, name, arguments).err().is_none_or(|error| error.detail().contains(name)));
        }
    }
}

#[test]
fn every_function_answers_any_arguments_and_keeps_secrets() {
    let arenas = Arenas::default();
    let mut rng = Rng::with_seed(5);
    let arena = &arenas.lend();
    let plain = r#"["s3cret", "10.0.0.0/8", "", 0, -1, 1.5, 1e40, -9223372036854775808, true, null, [], ["s3cret", null],
                    [[1], [2]], {"s3cret!": 1}]"#;
    let mut pool = json::decode_implied(arena, plain).unwrap().children().to_vec();
    pool.extend([&Type::Any, &Type::String, &Type::List(&Type::String)].map(|ty| arena.unknown(ty)));
    for function in TABLE.iter() {
        for _ in 0..200 {
            let count = function.params.len() + rng.usize(..=if function.rest.is_some() { 2 } else { 0 });
            let secrets = (0..count).map(|_| arena.mark(*rng.choice(&pool).unwrap(), Marks::SENSITIVE));
            if let Err(error) = call(arena, function.name, arena.collect(secrets)) {
                assert!(!error.detail().contains("s3cret"), "{}", error.detail());
            }
        }
    }
}

#[test]
fn absurd_sizes_are_refused() {
    let aliases: String = (1..40).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}]\\n", n - 1)).collect();
    for (name, arguments, reason) in [
        ("format", r#"["%99999999999999999999s", "a"]"#.to_owned(), "limit"),
        ("format", r#"["%.2000000f", 1]"#.to_owned(), "limit"),
        ("indent", r#"[1e15, "a\nb"]"#.to_owned(), "limit"),
        ("yamldecode", format!(r#"["a0: &a0 x\n{aliases}"]"#), "limit"),
        ("yamldecode", format!(r#"["{}"]"#, "[".repeat(100_000)), "limits.nesting"),
        ("yamldecode", format!(r#"["{}"]"#, "- ".repeat(100_000)), "limits.nesting"),
        ("regex", format!(r#"["{}{}", ""]"#, "(".repeat(10_000), ")".repeat(10_000)), "deep"),
    ] {
        let detail = call_json(name, &arguments).unwrap_err();
        assert!(detail.contains(reason), "{detail}");
    }

    let arenas = Arenas::default();
    let arena = &arenas.lend();
    let shared = (0..60).fold(Value::Int(1), |inner, _| arena.tuple(arena.slice(&[inner, inner])));
    for name in ["jsonencode", "yamlencode"] {
        assert!(call(arena, name, &[shared]).unwrap_err().detail().contains("limit"));
    }
}

#[test]
fn file_functions_follow_terraform() {
    for (name, arguments, expected) in [
        ("file", r#"["missing/../d/a.txt"]"#, Some("\"\u{feff}a\\r\\n\"")),
        ("file", r#"["~/key"]"#, Some(r#""k""#)),
        ("file", r#"["d/b.json"]"#, None),
        ("filebase64", r#"["d/b.json"]"#, Some(r#""/w==""#)),
        ("filemd5", r#"["d/.dot"]"#, Some(r#""d41d8cd98f00b204e9800998ecf8427e""#)),
        ("abspath", r#"["~/a"]"#, Some(r#""/root/~/a""#)),
        ("fileset", r#"["d", "*"]"#, Some(r#"[".dot","a.txt","b.json"]"#)),
        ("fileset", r#"["d", "**/*.txt"]"#, Some(r#"["a.txt","s/c.txt","s/t/e.txt"]"#)),
        ("fileset", r#"["d", "**.txt"]"#, Some(r#"["a.txt"]"#)),
        ("fileset", r#"["", "d/s/**"]"#, Some(r#"["d/s/c.txt","d/s/t/e.txt"]"#)),
        ("fileset", r#"["d", "{a,b}.*"]"#, Some(r#"["a.txt","b.json"]"#)),
        ("fileset", r#"["d", "[!a].*"]"#, Some(r#"["a.txt"]"#)),
        ("fileset", r#"["d", "[^a].*"]"#, Some(r#"["b.json"]"#)),
        ("fileset", r#"["d", "a.txt"]"#, Some(r#"["a.txt"]"#)),
        ("fileset", r#"["d/s", "../?.txt"]"#, Some(r#"["../a.txt"]"#)),
        ("fileset", r#"["d/*", "c.txt"]"#, Some(r#"["../s/c.txt"]"#)),
        ("fileset", r#"["d", "{a.txt,s/c.txt}"]"#, None),
        ("fileset", r#"["d", "[a-].*"]"#, None),
    ] {
        assert_eq!(call_json(name, arguments).ok().as_deref(), expected, "{name}{arguments}");
    }
}

#[test]
fn ephemeral_parts_become_null() {
    let arenas = Arenas::default();
    let arena = &arenas.lend();
    let items = [Value::Int(1), arena.mark(Value::Int(2), Marks::EPHEMERAL | Marks::SENSITIVE)];
    let result = call(arena, "ephemeralasnull", &[arena.tuple(arena.slice(&items))]).unwrap();
    assert!(result.raw_equals(arena.tuple(&[Value::Int(1), Value::Null(&Type::Number)])));
    assert_eq!(result.children()[1].marks(), Marks::SENSITIVE);
}

#[test]
fn literals_are_laid_out_as_terraform_fmt_does() {
    let arenas = Arenas::default();
    let value = r#"{"a": "${x}", "b c": [1.5, null], "list": [{"k": {}}, {"k": true}], "z": []}"#;
    let mut source = String::new();
    literal::write(&mut source, json::decode_implied(&arenas.lend(), value).unwrap());
    let expected = r#"{
  a     = "$${x}"
  "b c" = [1.5, null]
  list = [{
    k = {}
    }, {
    k = true
  }]
  z = []
}"#;
    assert_eq!(source, expected);
}

#[test]
fn rsadecrypt_refuses_bytes_that_are_not_text() {
    // Made for this test, and too short to protect anything.
    const KEY: &str = "-----BEGIN RSA PRIVATE KEY-----\n\
        MIIBOwIBAAJBAKggfJBF4GK8QYSDGsxhlFEVX4nc7Ffym5xHdpJ3KyCSev/js/9E\n\
        SQoT3NJR+7xpKpszoe+lpVbT4S60Mxmh9aECAwEAAQJAQf02Rv5WOwq/AH7g9tVZ\n\
        /JVSAW+ICGD9+NIH1ScW81pIHareit3F3sYOadmrRphtgQub1db/kePUc5iXrUzy\n\
        kQIhANbStzcLgs0xrmvbYidTg58hHmLAeTyjk8Hp0gN+Gv0NAiEAyFpoFvHmzBB8\n\
        zBPoJTgGQbTjqo3M7HVQZohMl4yXveUCIQCUEMqNWxa9vZd96ckeV/apkJcz83vc\n\
        qtZl2naRR7LsZQIgaQVCxKw+b79Au3S/3iqU1QJtyGwV++iuoWBWzaXLsKUCIQDU\n\
        3qBmOln7B0nnxPxqz9a1UPZDk25Kz2trH4eVHWelHQ==\n\
        -----END RSA PRIVATE KEY-----";
    let decrypt = |ciphertext: &str| call_json("rsadecrypt", &format!("[{ciphertext:?}, {KEY:?}]"));
    let text = decrypt("FqCKzxBNqdikxNth98X/jp6FtQHGTa8MikaR8bBZaeFceRVlOhjqQ8giksXdJNruJ3FFvdHpP3rBbB5GJONRUg==");
    assert_eq!(text.as_deref(), Ok(r#""ok""#));
    let bytes = decrypt("kmH9AfFciV/PgHxdUxmeqAblrOrAcGaG4Si93YU3IKG0V2tC/jpHAgTUL41XPRApGlafc3nOgJlUvcP22snO/w==");
    assert!(bytes.is_err_and(|detail| detail.contains("not UTF-8")));
}
