//! The skills that teach an agent to use mcpx: the folder `mcpx/skills`, built into the binary.
//!
//! Any folder in it that holds a `SKILL.md` is a skill, at any depth.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use include_dir::{Dir, include_dir};
use mcpx_wire::Object;

use super::directory::mime_type;
use crate::skill_integrity::{digest, frontmatter};

pub(super) const SCHEME: &str = "skill://";
const MAIN_FILE: &str = "SKILL.md";

static FOLDER: Dir<'static> = include_dir!("$CARGO_MANIFEST_DIR/skills");

/// Each file's text, by URI.
static FILES: LazyLock<BTreeMap<String, &'static str>> = LazyLock::new(|| {
    let mut files = BTreeMap::new();
    let mut folders = vec![&FOLDER];
    while let Some(folder) = folders.pop() {
        folders.extend(folder.dirs());
        files.extend(folder.files().map(|file| {
            let text = file.contents_utf8().expect("mcpx's skills are text");
            (format!("{SCHEME}{}", file.path().display()), text)
        }));
    }
    files
});

pub(super) static ENTRIES: LazyLock<Vec<Object>> = LazyLock::new(|| {
    let roots = uris().filter_map(|uri| uri.strip_suffix(MAIN_FILE));
    let folders = roots.filter(|root| root.ends_with('/'));
    folders.map(describe).collect()
});

pub(super) fn uris() -> impl Iterator<Item = &'static str> {
    FILES.keys().map(String::as_str)
}

pub(super) fn entry(uri: &str) -> Option<&'static Object> {
    ENTRIES.iter().find(|skill| skill.get("uri") == Some(uri))
}

pub(super) fn read(uri: &str) -> Option<Object> {
    let part = Object::new().with("uri", uri);
    let part = part.with("mimeType", mime_type(uri));
    Some(Object::new().with("contents", &[part.with("text", FILES.get(uri)?)]))
}

/// The entry of the skill at `root`. A nested skill's files are its parent's too.
fn describe(root: &str) -> Object {
    let uri = format!("{root}{MAIN_FILE}");
    let frontmatter = frontmatter(FILES[&uri]).expect("mcpx's skills have frontmatter");
    let files = FILES.iter().filter(|(file, _)| file.starts_with(root));
    let resources = files.map(|(file, text)| {
        let resource = Object::new().with("uri", file).with("size", &text.len());
        resource.with("digest", &digest(text.as_bytes()))
    });
    Object::new()
        .with("uri", &uri)
        .with("frontmatter", &frontmatter)
        .with("resources", &resources.collect::<Vec<_>>())
}
