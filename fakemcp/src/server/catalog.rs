//! The catalog of a script's tools, prompts, resources and templates, and its paged lists.

use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};

use super::skills;
use crate::revision::Revision;
use crate::rpc::{self, Outcome, RpcError};
use crate::script::{Item, Script, ScriptError};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Tool,
    Prompt,
    Resource,
    Template,
    Skill,
    /// A file of a skill, which can be read but is in no list.
    SkillFile,
}

impl Kind {
    pub(super) fn capability(self) -> &'static str {
        match self {
            Self::Tool => "tools",
            Self::Prompt => "prompts",
            _ => "resources",
        }
    }

    /// The field of a list result that holds the entries.
    fn list_field(self) -> &'static str {
        match self {
            Self::Template => "resourceTemplates",
            Self::Skill => "skills",
            other => other.capability(),
        }
    }

    /// The field of a listing that holds the name by which requests refer to the item.
    fn name_field(self) -> &'static str {
        match self {
            Self::Tool | Self::Prompt => "name",
            Self::Resource | Self::Skill | Self::SkillFile => "uri",
            Self::Template => "uriTemplate",
        }
    }
}

pub(super) struct Entry {
    pub kind: Kind,
    pub name: String,
    pub item: Item,
    /// The parsed listing, for look-up only. The wire gets the item's own bytes.
    pub listing: Value,
    visible: AtomicBool,
}

impl Entry {
    pub(super) fn set_visible(&self, visible: bool) {
        self.visible.store(visible, Ordering::SeqCst);
    }

    fn listed_at(&self, revision: Revision) -> String {
        let listing = rpc::one_line(&self.item.listing);
        match self.item.task {
            Some(support) if revision == Revision::Nov2025 => {
                rpc::with(&listing, "execution", json!({"taskSupport": support}))
            }
            _ => listing,
        }
    }

    pub(super) fn required_arguments(&self) -> Vec<&str> {
        let entries = |list| Value::as_array(list).into_iter().flatten();
        match self.kind {
            Kind::Tool => entries(&self.listing["inputSchema"]["required"])
                .filter_map(Value::as_str)
                .collect(),
            Kind::Prompt => entries(&self.listing["arguments"])
                .filter(|argument| argument["required"] == true)
                .filter_map(|argument| argument["name"].as_str())
                .collect(),
            _ => Vec::new(),
        }
    }
}

pub(super) struct Catalog {
    entries: Vec<Entry>,
    page_size: usize,
    repeat_cursor: bool,
}

impl Catalog {
    pub(super) fn new(script: &Script) -> Result<Self, ScriptError> {
        let mut entries = Vec::new();
        let skills = skills::Items::of(&script.skills);
        for (kind, list, items) in [
            (Kind::Tool, "tools", &script.tools),
            (Kind::Prompt, "prompts", &script.prompts),
            (Kind::Resource, "resources", &script.resources),
            (Kind::Template, "templates", &script.templates),
            (Kind::Skill, "skills", &skills.entries),
            (Kind::Resource, "skills", &skills.manifests),
            (Kind::SkillFile, "skills", &skills.files),
        ] {
            for (index, item) in items.iter().enumerate() {
                let key = kind.name_field();
                let listing: Value = serde_json::from_str(item.listing.get()).unwrap_or_default();
                let unnamed = ScriptError::Unnamed { list, index, key };
                let name = listing[key].as_str().ok_or(unnamed)?;
                entries.push(Entry {
                    kind,
                    name: name.to_owned(),
                    item: item.clone(),
                    listing,
                    visible: AtomicBool::new(!item.hidden),
                });
            }
        }
        Ok(Self {
            entries,
            page_size: script.page_size.map_or(usize::MAX, usize::from),
            repeat_cursor: script.repeat_cursor,
        })
    }

    /// Every entry, hidden ones included.
    pub(super) fn all(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter()
    }

    pub(super) fn named(&self, name: &str) -> impl Iterator<Item = &Entry> {
        self.all().filter(move |entry| entry.name == name)
    }

    pub(super) fn visible(&self, kind: Kind) -> impl Iterator<Item = &Entry> {
        self.all()
            .filter(move |entry| entry.kind == kind && entry.visible.load(Ordering::SeqCst))
    }

    pub(super) fn find(&self, kind: Kind, name: &str) -> Option<&Entry> {
        self.visible(kind).find(|entry| entry.name == name)
    }

    pub(super) fn page(&self, kind: Kind, cursor: Option<&str>, revision: Revision) -> Outcome {
        let start: usize = match cursor {
            None => 0,
            Some(cursor) => cursor
                .strip_prefix("from-")
                .and_then(|start| start.parse().ok())
                .ok_or_else(|| RpcError::invalid_params(format!("unknown cursor {cursor}")))?,
        };
        let mut rest = self.visible(kind).skip(start);
        let page: Vec<_> = rest
            .by_ref()
            .take(self.page_size)
            .map(|entry| entry.listed_at(revision))
            .collect();
        let next = match rest.next() {
            Some(_) => Some(start + page.len()),
            None => self.repeat_cursor.then_some(start),
        };
        let next = rpc::member("nextCursor", next.map(|next| json!(format!("from-{next}"))));
        let field = kind.list_field();
        Ok(format!(r#"{{"{field}":[{}]{next}}}"#, page.join(",")))
    }
}
