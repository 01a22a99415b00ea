//! The workspaces that a `cloud` block or a `remote` backend selects on its server.

use serde_json::Value as Json;
use tfwave_fetch::Fetcher;
use tfwave_fetch::http::escape;

use super::api::Api;
use super::{ARGUMENTS, connect, host, is_cloud_block, organization};
use crate::access::RootEnv;
use crate::arguments::Arguments;
use crate::backend::Config;
use crate::error::Error;

/// By the names that a user would select them with.
pub(super) fn workspaces(config: &Config<'_>, fetcher: &Fetcher) -> Result<Vec<String>, Error> {
    let &Config { arguments, ref env, .. } = config;
    arguments.expect(ARGUMENTS)?;
    let mapping =
        arguments.nested("workspaces", if is_cloud_block(config) { "name tags project" } else { "name prefix" })?;
    if let Some(name) = mapping.text("name")? {
        return Ok(if is_cloud_block(config) { vec![name] } else { Vec::new() });
    }
    let api = connect(config, fetcher, &host(config)?)?;
    let organization = format!("organizations/{}", escape(&organization(config)?));
    let (prefix, filter) = if is_cloud_block(config) {
        (String::new(), tag_filter(mapping)? + &project_filter(&api, &organization, mapping, env)?)
    } else {
        let prefix = mapping.required("prefix")?;
        let filter = format!("&search%5Bname%5D={}", escape(&prefix));
        (prefix, filter)
    };
    let found = api.list("the organization's workspaces", &format!("{organization}/workspaces"), &filter)?;
    Ok(found.iter().filter_map(|workspace| Some(name_of(workspace)?.strip_prefix(&prefix)?.to_owned())).collect())
}

fn name_of(item: &Json) -> Option<&str> {
    item["attributes"]["name"].as_str()
}

/// Tags are a list of names, or a map of keys and values.
fn tag_filter(mapping: Arguments<'_>) -> Result<String, Error> {
    if let Ok(tags) = mapping.map("tags") {
        let parameters = tags.iter().enumerate().map(|(at, (key, value))| {
            let tagged = format!("&filter%5Btagged%5D%5B{at}%5D");
            format!("{tagged}%5Bkey%5D={}{tagged}%5Bvalue%5D={}", escape(key), escape(value))
        });
        return Ok(parameters.collect());
    }
    Ok(format!("&search%5Btags%5D={}", escape(&mapping.list("tags")?.join(","))))
}

fn project_filter(api: &Api, organization: &str, mapping: Arguments<'_>, env: &RootEnv) -> Result<String, Error> {
    let Some(name) = mapping.text_or("project", env, "TF_CLOUD_PROJECT")? else { return Ok(String::new()) };
    let filter = format!("&filter%5Bnames%5D={}", escape(&name));
    let projects = api.list("the organization's projects", &format!("{organization}/projects"), &filter)?;
    let id = projects.iter().find(|project| name_of(project) == Some(&name)).and_then(|project| project["id"].as_str());
    let id = id.ok_or_else(|| mapping.invalid("project", "names no project that the token may see"))?;
    Ok(format!("&filter%5Bproject%5D%5Bid%5D={}", escape(id)))
}
