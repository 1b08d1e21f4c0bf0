//! Skills (SEP-2640): their entries, their files and the directories that hold them.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::catalog::{Catalog, Kind};
use crate::rpc::{self, Outcome, RpcError};
use crate::script::{Item, Skill, Step};

pub(super) const EXTENSION: &str = "io.modelcontextprotocol/skills";
const MANIFEST: &str = "SKILL.md";

/// The items that skills add to the catalog.
#[derive(Default)]
pub(super) struct Items {
    pub entries: Vec<Item>,
    /// Each `SKILL.md`, which is also a listed resource.
    pub manifests: Vec<Item>,
    pub files: Vec<Item>,
}

impl Items {
    pub(super) fn of(skills: &[Skill]) -> Self {
        let mut items = Self::default();
        skills.iter().for_each(|skill| items.add(skill));
        items
    }

    fn add(&mut self, skill: &Skill) {
        let name = &skill.name;
        let description = json!(skill.description);
        let mut files = skill.files.clone();
        let frontmatter = format!("---\nname: {name}\ndescription: {description}\n---\n");
        let manifest = files.entry(MANIFEST.to_owned()).or_default();
        manifest.insert_str(0, &frontmatter);
        let mut resources = Vec::new();
        for (path, text) in files {
            let uri = format!("skill://{name}/{path}");
            let hex = |byte| format!("{byte:02x}");
            let digest: String = Sha256::digest(&text).into_iter().map(hex).collect();
            let digest = format!("sha256:{digest}");
            resources.push(json!({"uri": uri, "digest": digest, "size": text.len()}));
            let mime_type = if path.ends_with(".md") {
                "text/markdown"
            } else {
                "text/plain"
            };
            let mut listing = json!({"uri": uri, "name": name, "mimeType": mime_type});
            let list = if path == MANIFEST {
                listing["description"] = description.clone();
                &mut self.manifests
            } else {
                &mut self.files
            };
            list.push(Item::new(&listing, vec![Step::Text(text)]));
        }
        let entry = json!({
            "uri": format!("skill://{name}/{MANIFEST}"),
            "frontmatter": {"name": name, "description": description},
            "resources": resources,
        });
        self.entries.push(Item::new(&entry, Vec::new()));
    }
}

pub(super) fn get(catalog: &Catalog, uri: &str) -> Outcome {
    let skill = catalog.find(Kind::Skill, uri);
    let skill = skill.ok_or_else(|| RpcError::invalid_params(format!("{uri} is no skill")))?;
    Ok(rpc::with("{}", "skill", &skill.item.listing))
}

pub(super) fn read_directory(catalog: &Catalog, uri: &str) -> Outcome {
    let prefix = format!("{uri}/");
    let mut children = BTreeMap::new();
    let resources = catalog.visible(Kind::Resource);
    for file in resources.chain(catalog.visible(Kind::SkillFile)) {
        let Some(path) = file.name.strip_prefix(&prefix) else {
            continue;
        };
        let (name, mime_type) = match path.split_once('/') {
            Some((directory, _)) => (directory, json!("inode/directory")),
            None => (path, file.listing["mimeType"].clone()),
        };
        let child = json!({"uri": format!("{prefix}{name}"), "name": name, "mimeType": mime_type});
        children.insert(name, child);
    }
    if children.is_empty() {
        return Err(RpcError::invalid_params(format!("{uri} is no directory")));
    }
    let resources: Value = children.into_values().collect();
    Ok(json!({"resources": resources}).to_string())
}
