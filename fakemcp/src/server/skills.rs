//! Skills (SEP-2640): their entries, their files and the directories that hold them.

use std::collections::BTreeMap;

use serde_json::value::to_raw_value;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::catalog::{Catalog, Kind};
use crate::rpc::{self, Failure, INVALID_PARAMS, Outcome};
use crate::script::{Item, Skill, Step};

pub(super) const EXTENSION: &str = "io.modelcontextprotocol/skills";
const MANIFEST: &str = "SKILL.md";

/// What skills add to the catalog.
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
        let Skill {
            name, description, ..
        } = skill;
        let mut files = skill.files.clone();
        let frontmatter = format!(
            "---\nname: {name}\ndescription: {}\n---\n",
            json!(description)
        );
        files
            .entry(MANIFEST.to_owned())
            .or_default()
            .insert_str(0, &frontmatter);
        let mut resources = Vec::new();
        for (path, text) in files {
            let uri = format!("skill://{name}/{path}");
            let digest: String = Sha256::digest(&text)
                .iter()
                .map(|byte| format!("{byte:02x}"))
                .collect();
            resources.push(
                json!({"uri": uri, "digest": format!("sha256:{digest}"), "size": text.len()}),
            );
            let mime_type = if path.ends_with(".md") {
                "text/markdown"
            } else {
                "text/plain"
            };
            let mut listing = json!({"uri": uri, "name": name, "mimeType": mime_type});
            let list = if path == MANIFEST {
                listing["description"] = json!(description);
                &mut self.manifests
            } else {
                &mut self.files
            };
            list.push(item(&listing, vec![Step::Text(text)]));
        }
        let entry = json!({
            "uri": format!("skill://{name}/{MANIFEST}"),
            "frontmatter": {"name": name, "description": description},
            "resources": resources,
        });
        self.entries.push(item(&entry, Vec::new()));
    }
}

fn item(listing: &Value, steps: Vec<Step>) -> Item {
    Item {
        listing: to_raw_value(listing).expect("a value is JSON"),
        steps,
        hidden: false,
        completions: BTreeMap::new(),
        task: None,
    }
}

pub(super) fn get(catalog: &Catalog, uri: &str) -> Outcome {
    let skill = catalog.find(Kind::Skill, uri);
    let skill = skill.ok_or_else(|| Failure::new(INVALID_PARAMS, format!("{uri} is no skill")))?;
    Ok(rpc::with("{}", "skill", &skill.item.listing))
}

pub(super) fn read_directory(catalog: &Catalog, uri: &str) -> Outcome {
    let prefix = format!("{uri}/");
    let mut children = BTreeMap::new();
    for file in catalog
        .visible(Kind::Resource)
        .chain(catalog.visible(Kind::SkillFile))
    {
        let Some(path) = file.name.strip_prefix(&prefix) else {
            continue;
        };
        let (name, mime_type) = match path.split_once('/') {
            Some((directory, _)) => (directory, json!("inode/directory")),
            None => (path, file.listing["mimeType"].clone()),
        };
        children.insert(
            name,
            json!({"uri": format!("{prefix}{name}"), "name": name, "mimeType": mime_type}),
        );
    }
    if children.is_empty() {
        return Err(Failure::new(
            INVALID_PARAMS,
            format!("{uri} is no directory"),
        ));
    }
    Ok(json!({"resources": Value::from_iter(children.into_values())}).to_string())
}
