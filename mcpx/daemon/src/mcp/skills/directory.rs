//! Directories, as a list of files' URIs implies them.

use std::collections::BTreeMap;

use mcpx_wire::{Object, RpcError};

const PAGE_SIZE: usize = 100;

/// The direct children of `directory`, by name, after the one that `cursor` names.
/// `None` if no file is in it.
pub(super) fn page<'a>(
    files: impl Iterator<Item = &'a str>,
    directory: &str,
    cursor: Option<&str>,
) -> Result<Option<Object>, RpcError> {
    let below = files.filter_map(|uri| uri.strip_prefix(directory)?.strip_prefix('/'));
    let children: BTreeMap<&str, &str> = below
        .map(|path| match path.split_once('/') {
            Some((name, _)) => (name, "inode/directory"),
            None => (path, mime_type(path)),
        })
        .filter(|(name, _)| !name.is_empty())
        .collect();
    if children.is_empty() {
        return Ok(None);
    }
    if cursor.is_some_and(|name| !children.contains_key(name)) {
        return Err(super::invalid("unknown cursor"));
    }

    let mut rest = children.iter().filter(|(name, _)| Some(**name) > cursor);
    let shown: Vec<_> = rest.by_ref().take(PAGE_SIZE).collect();
    let resources = shown.iter().map(|(name, mime_type)| {
        let resource = Object::new().with("uri", &format!("{directory}/{name}"));
        resource.with("name", name).with("mimeType", mime_type)
    });
    let mut result = Object::new().with("resources", &resources.collect::<Vec<_>>());
    if let (Some((last, _)), Some(_)) = (shown.last(), rest.next()) {
        result.set("nextCursor", last);
    }
    Ok(Some(result))
}

pub(super) fn mime_type(path: &str) -> &'static str {
    match path.rsplit_once('.') {
        Some((_, "md")) => "text/markdown",
        Some((_, "json")) => "application/json",
        Some((_, "txt")) => "text/plain",
        _ => "application/octet-stream",
    }
}
