//! Answers the ledger's request for the list of entries.

use std::env;
use std::fs::File;
use std::io::Write;

use super::json;
use crate::Declaration;

const REGISTRY_FILE: &str = "COVERAGE_LEDGER_REGISTRY";

pub(crate) fn registry_wanted() -> bool {
    env::var_os(REGISTRY_FILE).is_some()
}

/// Panics on failure, since entries that went missing would go unguarded.
pub(crate) fn write_registry(declarations: impl IntoIterator<Item = Declaration>) {
    let Some(path) = env::var_os(REGISTRY_FILE) else {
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

fn line(declaration: Declaration) -> String {
    let mut fields = vec![("kind", &*declaration.kind), ("name", &*declaration.name)];
    fields.extend(declaration.profile.as_deref().map(|name| ("profile", name)));
    fields.extend(declaration.area.as_deref().map(|name| ("area", name)));
    let facets: Vec<String> = declaration.facets.iter().map(|f| json::string(f)).collect();
    format!(
        "{{{},\"facets\":[{}]}}\n",
        json::members(&fields),
        facets.join(",")
    )
}
