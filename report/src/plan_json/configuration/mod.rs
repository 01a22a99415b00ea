//! `configuration`: the modules as they were written.

mod expressions;
mod providers;
mod template;

use std::io;

use tfwave_core::arena::Arenas;
use tfwave_core::ir::ModuleTree;
use tfwave_core::job::Job;

use self::providers::ProviderConfigs;
use self::template::Gap;
pub(super) use self::template::Template;
use super::modules::Modules;
use super::sink::Sink;

pub(super) fn write<'a>(
    sink: &mut Sink<'_, '_>,
    scratch: &Arenas,
    modules: &Modules<'a>,
    job: &Job<'a>,
) -> io::Result<()> {
    let providers = ProviderConfigs::of(job.tree);
    sink.json.field("configuration").raw("{");
    providers.write(&mut sink.json, scratch, job.plugins);
    sink.json.field("root_module");
    TreeWriter { modules, providers }.write_module(sink, job.tree, "")?;
    sink.json.raw("}");
    Ok(())
}

struct TreeWriter<'r, 'a> {
    modules: &'r Modules<'a>,
    providers: ProviderConfigs<'a>,
}

impl<'a> TreeWriter<'_, 'a> {
    fn write_module(&self, sink: &mut Sink<'_, '_>, tree: &ModuleTree<'a>, address: &str) -> io::Result<()> {
        let declared = &tree.module.declared;
        let mut last_provider = None;
        for (text, gap) in self.modules.get(tree.module).template.pieces() {
            sink.json.bytes.extend_from_slice(text);
            match gap {
                Some(Gap::ProviderKey(resource)) => {
                    let provider = declared.resources[resource].provider;
                    let key = match last_provider {
                        Some((last, key)) if last == provider => key,
                        _ => self.providers.key_in_use(address, provider),
                    };
                    last_provider = Some((provider, key));
                    sink.json.string(key);
                }
                Some(Gap::ActionProviderKey(action)) => {
                    let provider = declared.resources[action].provider;
                    sink.json.string(&providers::key(address, provider.local_name, provider.alias));
                }
                Some(Gap::Module(call)) => {
                    if let Ok(child) = &tree.children[call] {
                        sink.json.field("source").string(child.source);
                        sink.json.optional_string("version_constraint", Some(child.version)).field("module");
                        self.write_module(sink, child, &child_address(address, declared.calls[call].name))?;
                    }
                }
                None => {}
            }
        }
        sink.spill()
    }
}

/// The address, without instance keys, of the module that `parent` calls `name`.
fn child_address(parent: &str, name: &str) -> String {
    if parent.is_empty() { ["module.", name].concat() } else { [parent, ".module.", name].concat() }
}
