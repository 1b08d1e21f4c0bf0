//! Tells the ledger of entries: when it asks, and when a test comes upon more.

use std::fs::File;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;

use crate::{Declaration, context, journal, json, switch};

/// The ledger asks only a binary that holds this name.
const REGISTRY_FILE: &str = "COVERAGE_LEDGER_REGISTRY";

pub fn is_wanted() -> bool {
    context::variable(REGISTRY_FILE).is_some()
}

/// Panics on failure, since entries that went missing would go unguarded.
pub fn answer(declarations: impl IntoIterator<Item = Declaration>) {
    let Some(path) = context::variable(REGISTRY_FILE) else {
        return;
    };
    let lines: String = declarations.into_iter().map(line).collect();
    File::options()
        .append(true)
        .create(true)
        .open(path)
        .and_then(|mut file| file.write_all(lines.as_bytes()))
        .expect("the registry file is writable");
}

/// Lists entries that show only while the program runs. Of all the processes of a run that give
/// one `key`, the first to finish is enough.
pub fn discover(key: impl Hash, list: impl FnOnce() -> Vec<Declaration>) {
    let Some(directory) = journal::run_directory().filter(|_| !switch::is_replay()) else {
        return;
    };
    let mut hasher = DefaultHasher::new();
    key.hash(&mut hasher);
    let path = directory.join(format!("{:x}.entries", hasher.finish()));
    if !path.exists() {
        let draft = path.with_extension(std::process::id().to_string());
        let lines: String = list().into_iter().map(line).collect();
        let _ = std::fs::write(&draft, lines).and_then(|()| std::fs::rename(draft, path));
    }
}

fn line(declaration: Declaration) -> String {
    let mut fields = vec![("kind", &*declaration.kind), ("name", &*declaration.name)];
    fields.extend(declaration.profile.as_deref().map(|name| ("profile", name)));
    fields.extend(declaration.area.as_deref().map(|name| ("area", name)));
    fields.extend(declaration.help.as_deref().map(|text| ("help", text)));
    let mut members = json::members(&fields);
    if let Some((file, line)) = &declaration.location {
        let file = json::string(file);
        members += &format!(",\"location\":{{\"file\":{file},\"line\":{line}}}");
    }
    let [facets, commands] = [&declaration.facets, &declaration.commands]
        .map(|list| Vec::from_iter(list.iter().map(|it| json::string(it))).join(","));
    format!("{{{members},\"facets\":[{facets}],\"commands\":[{commands}]}}\n")
}
