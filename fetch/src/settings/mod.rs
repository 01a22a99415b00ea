//! The CLI configuration: `~/.terraformrc` or `~/.tofurc`, and the files beside it.

mod legacy_hcl;

use std::path::PathBuf;
use std::{fs, io};

use hashbrown::HashMap;
use legacy_hcl::Node;
use url::Url;

use crate::provider_address::Address;
use crate::{Environment, Error, Result, Tool};

/// Hosts are in normal form.
#[derive(Default)]
pub(crate) struct Settings {
    pub tokens: HashMap<String, String>,
    /// The name and arguments of a `credentials_helper`.
    pub helper: Option<(String, Vec<String>)>,
    /// What `host` blocks say in place of service discovery.
    pub services: HashMap<String, HashMap<String, String>>,
    /// `None` without a `provider_installation` block.
    pub methods: Option<Vec<Method>>,
    pub dev_overrides: HashMap<Address, PathBuf>,
    pub plugin_cache: Option<PathBuf>,
}

/// Where providers come from.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Origin {
    /// The one that the provider's address names.
    Registry,
    Mirror(Url),
    /// A relative path starts at the root.
    Folder(PathBuf),
}

/// One block of `provider_installation`.
pub(crate) struct Method {
    pub origin: Origin,
    pub include: Vec<Address>,
    pub exclude: Vec<Address>,
}

impl Settings {
    pub fn read(environment: &Environment, tool: Tool) -> Result<Self> {
        let mut settings = Self::default();
        for path in tool.settings_files(environment) {
            let text = match fs::read_to_string(&path) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                read => read.map_err(Error::of_io("read", &path))?,
            };
            legacy_hcl::parse(&text)
                .map_err(|line| format!("there is a syntax error on line {line}"))
                .and_then(|document| settings.add(&document, environment))
                .map_err(|mistake| Error::new(format!("In the CLI configuration {}, {mistake}.", path.display())))?;
        }
        settings.plugin_cache = environment.get("TF_PLUGIN_CACHE_DIR").map(PathBuf::from).or(settings.plugin_cache);
        Ok(settings)
    }

    fn add(&mut self, document: &Node, environment: &Environment) -> std::result::Result<(), String> {
        for (name, node) in document.members() {
            match name {
                "credentials" => self.tokens.extend(
                    (node.members().into_iter())
                        .filter_map(|(host, body)| Some((normal_host(host), body.get("token")?.text()?.to_owned()))),
                ),
                "credentials_helper" => {
                    self.helper = node.members().pop().map(|(name, body)| {
                        let arguments = body.get("args").and_then(Node::texts).unwrap_or_default();
                        (name.to_owned(), arguments.into_iter().map(str::to_owned).collect())
                    });
                }
                "host" => self
                    .services
                    .extend(node.members().into_iter().map(|(host, body)| (normal_host(host), services(body)))),
                "provider_installation" => self.add_installation(node)?,
                "plugin_cache_dir" => {
                    let expand = |text| shellexpand::env_with_context_no_errors(text, |name| environment.get(name));
                    self.plugin_cache =
                        node.text().filter(|text| !text.is_empty()).map(|text| expand(text).as_ref().into());
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn add_installation(&mut self, block: &Node) -> std::result::Result<(), String> {
        let methods = self.methods.get_or_insert_default();
        for (kind, body) in block.members() {
            let required =
                |name: &str| body.get(name).and_then(Node::text).ok_or(format!("a {kind} block has no {name}"));
            let origin = match kind {
                "direct" => Origin::Registry,
                "filesystem_mirror" => Origin::Folder(required("path")?.into()),
                "network_mirror" => {
                    let url = format!("{}/", required("url")?.trim_end_matches('/')).parse().ok();
                    let url = url.filter(|url: &Url| url.scheme() == "https");
                    Origin::Mirror(url.ok_or("the url of a network_mirror does not start with https://")?)
                }
                "dev_overrides" => {
                    for (source, folder) in body.members() {
                        let entry = Address::parse(source).ok().zip(folder.text().map(PathBuf::from));
                        self.dev_overrides.extend([entry.ok_or(format!("the override of {source:?} is not valid"))?]);
                    }
                    continue;
                }
                _ => return Err(format!("{kind} is not a way to install providers that tfwave knows")),
            };
            methods.push(Method { origin, include: patterns(body, "include")?, exclude: patterns(body, "exclude")? });
        }
        Ok(())
    }
}

/// In lower case and punycode, without the default port.
pub(crate) fn normal_host(host: &str) -> String {
    let url = Url::parse(&format!("https://{host}/")).ok();
    url.map_or_else(|| host.to_lowercase(), |url| url[url::Position::BeforeHost..url::Position::AfterPort].to_owned())
}

fn services(host: &Node) -> HashMap<String, String> {
    let members = host.get("services").map(Node::members).unwrap_or_default();
    members.into_iter().filter_map(|(id, url)| Some((id.to_owned(), url.text()?.to_owned()))).collect()
}

fn patterns(body: &Node, name: &str) -> std::result::Result<Vec<Address>, String> {
    let Some(list) = body.get(name) else { return Ok(Vec::new()) };
    let patterns = list.texts().and_then(|texts| texts.into_iter().map(Address::pattern).collect());
    patterns.ok_or(format!("an {name} is not a list of patterns such as \"example.com/*/*\""))
}
