//! The files of `paths.adapters` and `paths.apis`, each of whose entries becomes a server.

mod adapter;
mod api;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use jsonc_parser::ast::Value;
use serde_json::Value as Json;

use crate::choices::Protocol;
use crate::config_file::{ConfigFile, Owner};
use crate::directories::is_in_user_directory;
use crate::document::Document;
use crate::environment::Lookup;
use crate::expander::Expander;
use crate::fault::{Fault, Result};
use crate::fields::Fields;
use crate::keys::Shape::{Block, Flag, Text};
use crate::keys::{Key, Keys};
use crate::launch::{Api, Launch};
use crate::options::{self, OPTIONS};
use crate::server::{Declared, Server};
use crate::settings::Settings;

/// Beside these stand the file's list, and `$schema`, which only editors read.
const FILE_KEYS: Keys = Keys {
    owner: "DeclaredFile",
    rows: &[Key::optional("version", Text, ABOUT_VERSION)],
};
const ABOUT_VERSION: &str = "The format of a file of adapters or APIs; any but 1 is refused";
/// The tables of keys that are entries of the ledger.
pub(crate) const TABLES: [Keys; 5] = [
    FILE_KEYS,
    adapter::KEYS,
    adapter::TOOL_KEYS,
    adapter::PARAM_KEYS,
    api::KEYS,
];
// An entry of either kind has these four keys, which launch nothing.
const NAME: Key = Key::required("name", Text, "Its name, from which its namespace comes");
const DESCRIPTION: Key = Key::optional("description", Text, "What it is for");
const DISABLED: Key = Key::optional("disabled", Flag, "Offer none of its tools");
const BLOCK: Key = Key::optional("mcpx", Block(&OPTIONS), "How mcpx runs and offers it");
/// The keys whose variables may hold secrets.
const SECRET_KEYS: [&str; 6] = ["args", "env", "tools", "spec", "baseUrl", "headers"];

/// Adds the entries that `is_allowed` lets through.
pub(crate) fn add_to(
    servers: &mut Vec<Server>,
    settings: &Settings,
    lookup: &Lookup,
    is_allowed: impl Fn(Declared, &Server) -> bool,
) {
    let mut taken = HashMap::from_iter(servers.iter().map(|server| (server.name.clone(), 2)));
    for kind in Declared::ALL {
        for mut server in read(kind, &settings.get(kind.setting()), settings, lookup) {
            if is_allowed(kind, &server) {
                server.name = unused(&server.name, &mut taken);
                servers.push(server);
            }
        }
    }
}

/// Reads the files of one kind. A fault fails its entry, and an unreadable file is one failed
/// server.
pub(crate) fn read(
    kind: Declared,
    paths: &[PathBuf],
    settings: &Settings,
    lookup: &Lookup,
) -> Vec<Server> {
    let mut servers = Vec::new();
    for (index, path) in paths.iter().enumerate() {
        if paths[..index].contains(path) {
            continue;
        }
        lookup.watch(path);
        let mut file = ConfigFile::beside(path.clone());
        if is_in_user_directory(path) {
            file.owner = Owner::User;
        }
        let text = file.read().map_err(Fault::from);
        let parsed =
            text.and_then(|text| parse(kind, &Document::new(&file, &text, lookup), settings));
        servers.extend(parsed.unwrap_or_else(|error| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let mut server = blank(kind, &name, path);
            server.launch = Err(error);
            vec![server]
        }));
    }
    servers
}

impl Api {
    /// What `entry` would be in a file in `directory`, with its variables. An error has no place.
    pub fn from_flags(entry: &Json, directory: &Path) -> Result<(Self, Vec<(String, String)>)> {
        let file = ConfigFile::beside(directory.join("flags"));
        let text = serde_json::json!({ "apis": [entry] }).to_string();
        let lookup = Lookup::default();
        let document = Document::new(&file, &text, &lookup);
        let server = parse(Declared::Api, &document, &Settings::default())?.remove(0);
        match server.launch.map_err(Fault::without_position)? {
            Launch::Api(api) => Ok((*api, server.variables)),
            _ => unreachable!("a file of APIs declares only APIs"),
        }
    }
}

/// A name that is not taken, so that a duplicate is kept and its clash of namespaces reported.
/// `taken` has the number to try next for each name.
fn unused(stem: &str, taken: &mut HashMap<String, usize>) -> String {
    let mut name = stem.to_owned();
    while taken.contains_key(&name) {
        let number = taken.get_mut(stem).expect("it is taken");
        name = format!("{stem} ({number})");
        *number += 1;
    }
    taken.insert(name.clone(), 2);
    name
}

/// Resolves a path that starts at the declaring file's own directory.
fn path_from(fields: &Fields<'_>, written: &str) -> PathBuf {
    let whole = fields.document.file.path.with_file_name("").join(written);
    whole.components().collect()
}

fn blank(kind: Declared, name: &str, file: &Path) -> Server {
    Server {
        declared: Some(kind),
        protocol: Protocol::Legacy,
        ..Server::new(name, file)
    }
}

fn variables_in(written: &Json, expander: &Expander<'_>) -> Vec<(String, String)> {
    let inside = |value| variables_in(value, expander);
    match written {
        Json::String(text) => expander.used_by(text),
        Json::Array(items) => items.iter().flat_map(inside).collect(),
        Json::Object(members) => members.values().flat_map(inside).collect(),
        _ => Vec::new(),
    }
}

/// Removes the descriptions of tools. They launch nothing, so an edit needs no new trust.
fn drop_descriptions(value: &mut Json) {
    match value {
        Json::Array(items) => items.iter_mut().for_each(drop_descriptions),
        Json::Object(members) => {
            members.remove("description");
            members.get_mut("params").map(drop_descriptions);
        }
        _ => {}
    }
}

fn parse(kind: Declared, document: &Document<'_>, settings: &Settings) -> Result<Vec<Server>> {
    let file = document.file;
    let Some(root) = document.root()? else {
        return Ok(Vec::new());
    };
    let (_, list) = kind.setting().group_and_name();
    let top = Fields::of(document, &root, "the file", FILE_KEYS)?;
    if !matches!(top.literal("version")?.as_deref(), None | Some("1")) {
        return Err(top.expected("version", "1, the only one that this mcpx reads"));
    }
    top.allow(&["$schema", "version", list])?;
    let entries = (1..).zip(top.items(list)?);
    let servers = entries.map(|(number, entry)| {
        let stem = file.path.file_stem().unwrap_or_default().display();
        let mut server = blank(kind, &format!("{stem}_{number}"), &file.path);
        if let Err(error) = parse_entry(kind, document, entry, settings, &mut server) {
            server.launch = Err(error);
        }
        document.expander.finish(&mut server);
        server
    });
    Ok(servers.collect())
}

fn parse_entry(
    kind: Declared,
    document: &Document<'_>,
    entry: &Value<'_>,
    settings: &Settings,
    server: &mut Server,
) -> Result<()> {
    let keys = match kind {
        Declared::Adapter => adapter::KEYS,
        Declared::Api => api::KEYS,
    };
    let what = format!("an {}", kind.name());
    let fields = Fields::of(document, entry, &what, keys)?;
    *server = blank(kind, &fields.name()?, &document.file.path);
    server.description = fields.literal("description")?;
    server.disabled = fields.flag("disabled")?;
    for option in OPTIONS.given(fields.members_of("mcpx")?) {
        if let Some(cause) = options::read(server, document, option)? {
            return Err(document.error(option, cause));
        }
    }
    fields.refuse_unknown()?;
    let mut written = document.json(entry, None)?;
    written.get_mut("tools").map(drop_descriptions);
    let mut launch_keys = keys.names();
    let inert = [NAME, DESCRIPTION, DISABLED, BLOCK].map(|key| key.name);
    launch_keys.retain(|name| !inert.contains(name));
    server.define(&written, &launch_keys);
    for file in fields.literals("envFile")? {
        let read = document.expander.read_file(&file);
        read.map_err(|cause| fields.error("envFile", Fault::within("`envFile`", cause)))?;
    }
    let variables_of = |key| variables_in(&written[key], &document.expander);
    server.variables = SECRET_KEYS.into_iter().flat_map(variables_of).collect();
    server.launch = Ok(match kind {
        Declared::Adapter => adapter::parse(&fields, server, settings)?,
        Declared::Api => api::parse(&fields, server)?,
    });
    Ok(())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const TOKENS: &str = r#"{ "adapters" : [ { "name" : "é" , "command" : "/bin/sh" , "tools" : [ { "name" : "t" , "params" : [ { "name" : "n" , "type" : "integer" , "default" : 1 } ] } ] } ] }"#;

    fn read(text: &str) -> Result<Vec<Server>> {
        let (file, lookup) = (ConfigFile::beside("/a.json".into()), Lookup::default());
        let document = Document::new(&file, text, &lookup);
        parse(Declared::Adapter, &document, &Settings::default())
    }

    proptest! {
        #![proptest_config(mcpx_fuzz::seeded())]

        #[test]
        fn layout_and_comments_change_no_declaration(
            mark in "\u{feff}?",
            gap in r"( |\t|\r\n|\n\n|/\* \} \*/|// é\r?\n){1,3}",
        ) {
            let text = mark + &TOKENS.replace(' ', &gap);
            prop_assert!(read(&text).unwrap()[0].launch.is_ok());
            prop_assert_eq!(format!("{:?}", read(&text)), format!("{:?}", read(TOKENS)));
        }

        #[test]
        fn each_fault_of_a_damaged_file_has_a_place(at in 0..TOKENS.len(), junk in r#"[\]\[{}",:é0]{1,3}"#) {
            let (before, after) = TOKENS.split_at(TOKENS.floor_char_boundary(at));
            let faults = match read(&format!("{before}{junk}{after}")) {
                Ok(servers) => Vec::from_iter(servers.into_iter().filter_map(|it| Some(it.launch.err()?.to_string()))),
                Err(error) => vec![error.to_string()],
            };
            prop_assert!(faults.iter().all(|it| it.starts_with("/a.json:1:")), "{:?}", faults);
        }
    }
}
