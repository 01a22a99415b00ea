//! Which calls roots share a process or a reply for.

use super::*;

/// Reads the data source `type_name` of Kubernetes in three roots, each in a folder of its own, one after another.
/// Returns how many processes were configured, and how many reads they got.
fn read_thrice(type_name: &str, limits: Limits) -> [usize; 2] {
    let mock = Mock::start();
    let arenas = Arenas::default();
    let pool = Pool::new(&arenas, None, limits);
    let cohort = pool.cohort();
    for _ in 0..3 {
        let folder = tempfile::tempdir().unwrap();
        let executable = mock.folder.path().join("plugin");
        let root = cohort.root(RootSettings {
            folder: folder.path().into(),
            env: Arc::default(),
            is_unwritten: Box::new(|_| false),
            prepare: Box::new(|_| Ok(())),
            made: Arc::default(),
            locate: Arc::new(move |_: &str| Ok(executable.clone())),
            clock: Arc::default(),
        });
        while let Err(error) = read_type(&root, &arenas.lend(), type_name) {
            assert!(matches!(error, ProviderError::Pending), "{error:?}");
            cohort.wait();
        }
    }
    [mock.count("ConfigureProvider"), mock.count("ReadDataSource")]
}

fn read_type<'a>(root: &'a dyn Plugins, arena: &Arena<'a>, type_name: &'a str) -> Reply<'a, ()> {
    let block = arena.object_from(&mut [("text", arena.string("same"))]);
    let provider = root.provider("registry.terraform.io/hashicorp/kubernetes")?.unwrap();
    let connection = provider.configure(block, &mut Vec::new())?;
    let resource = arena.alloc(ResourceName { mode: Mode::Data, type_name, name: "it" });
    let address = InstanceAddress { module: &[], resource, key: Key::None };
    let schema = provider.resource_schema(Mode::Data, "echo")?.unwrap();
    let warnings = &mut Vec::new();
    let mut request = Request { arena, connection, address, schema, meta: None, prefetch: false, warnings };
    provider.read(&mut request, block).map(drop)
}

#[test]
fn a_lookup_is_made_once_and_any_other_read_each_time() {
    assert_eq!(read_thrice("kubernetes_namespace_v1", Limits::default()), [1, 1]);
    assert_eq!(read_thrice("kubernetes_secret_v1", Limits::default()), [1, 3]);
}

#[test]
fn a_tied_call_gets_a_process_of_its_roots_own() {
    assert_eq!(read_thrice("kubernetes_resource", Limits::default()), [1 + 3, 3]);
}

#[test]
fn an_apply_shares_nothing() {
    assert_eq!(read_thrice("kubernetes_namespace_v1", Limits { is_applying: true, ..Limits::default() }), [3, 3]);
}
