//! Reads what one config file says. `Config` merges the layers of several.

use std::cell::OnceCell;

use jsonc_parser::ast::{ObjectProp, Value};

use crate::config_file::ConfigFile;
use crate::document::{Document, SERVERS_KEY, properties};
use crate::entry;
use crate::environment::Lookup;
use crate::error::Error;
use crate::fault::{Fault, Result};
use crate::kind::Kind;
use crate::server::Server;
use crate::setting::{self, Definition};
use crate::settings::{Settings, Source};

const OUTSIDE_SERVERS: &str =
    "is ignored outside `mcpServers`; `mcpx servers import` copies those of a flat .mcp.json";

/// The servers and settings of one file.
#[derive(Default)]
pub(crate) struct Layer {
    pub(crate) servers: Vec<Server>,
    pub(crate) settings: Settings,
    pub(crate) warnings: Vec<String>,
    /// The names and namespaces of the servers that are left out until they are trusted.
    pub(crate) untrusted: Vec<String>,
    /// The settings with their variables unexpanded, which is the form that the user trusts.
    pub(crate) written_settings: Vec<(&'static Definition, serde_json::Value)>,
}

impl Layer {
    pub(crate) fn read(file: &ConfigFile) -> Result<Self, Error> {
        Ok(Self::parse(file, &file.read()?)?)
    }

    /// Parses a file with this process's variables, and in no project.
    pub(crate) fn parse(file: &ConfigFile, text: &str) -> Result<Self> {
        Self::parse_with(file, text, &Lookup::default())
    }

    pub(crate) fn parse_with(file: &ConfigFile, text: &str, lookup: &Lookup) -> Result<Self> {
        let document = Document::new(file, text, lookup);
        let (mut layer, switches) = (Self::default(), OnceCell::new());
        let Some(root) = document.root()? else {
            return Ok(layer);
        };
        for member in document.members(&root, "the config")? {
            match member.name.as_str() {
                "$schema" => {}
                SERVERS_KEY => {
                    for entry in document.members(&member.value, SERVERS_KEY)? {
                        let server = entry::parse(&document, entry, &switches)?;
                        layer.servers.extend(server);
                    }
                }
                key => layer.read_settings(&document, key, member)?,
            }
        }
        Ok(layer)
    }

    /// Parses each server and setting that is sound by itself, whatever is wrong with the others.
    pub(crate) fn parse_loosely(file: &ConfigFile, text: &str) -> Self {
        let lookup = Lookup::default();
        let document = Document::new(file, text, &lookup);
        let (mut layer, switches) = (Self::default(), OnceCell::new());
        let root = document.root().ok().flatten();
        for member in root.iter().flat_map(properties) {
            let key = member.name.as_str();
            if key == SERVERS_KEY {
                let parse = |entry| entry::parse(&document, entry, &switches).ok()?;
                let entries = properties(&member.value).iter();
                layer.servers.extend(entries.filter_map(parse));
            } else if is_group(key) {
                for inner in properties(&member.value) {
                    let key = format!("{key}.{}", inner.name.as_str());
                    let _ = layer.read_settings(&document, &key, inner);
                }
            } else {
                let _ = layer.read_settings(&document, key, member);
            }
        }
        layer
    }

    /// Reads the setting `key`, or the group of settings under it.
    fn read_settings(
        &mut self,
        document: &Document<'_>,
        key: &str,
        member: &ObjectProp<'_>,
    ) -> Result<()> {
        let value = &member.value;
        if let Ok(setting) = Definition::find(key) {
            read_setting(document, setting, value, &mut self.settings)?;
            let written = document.json(value, None)?;
            self.written_settings.push((setting, written));
        } else if is_group(key) {
            for inner in document.members(value, key)? {
                self.read_settings(document, &format!("{key}.{}", inner.name.as_str()), inner)?;
            }
        } else {
            let mut keys = properties(value).iter().map(|field| field.name.as_str());
            let cause = match keys.any(|key| key == "command" || key == "url") {
                true => Fault::rejected(format!("the server `{key}`"), OUTSIDE_SERVERS),
                false => Fault::rejected(format!("unknown setting `{key}`"), "is ignored"),
            };
            let warning = document.error(member, cause);
            self.warnings.push(warning.to_string());
        }
        Ok(())
    }
}

pub(crate) fn read_setting(
    document: &Document<'_>,
    setting: &Definition,
    value: &Value<'_>,
    settings: &mut Settings,
) -> Result<()> {
    let expands = !matches!(setting.kind, Kind::Code);
    let given = document.json(value, expands.then_some(setting.key))?;
    if given.is_null() {
        return Ok(());
    }
    let taken = settings.set_from(setting, &given, Source::File, Some(document.file));
    taken.map_err(|cause| document.error(value, cause))
}

/// Whether some setting's key begins with `key` and a dot.
pub(crate) fn is_group(key: &str) -> bool {
    let mut settings = setting::ALL.iter();
    settings.any(|setting| setting.group_and_name().0 == key)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const TOKENS: &str = r#"{ "search" : { "limit" : 3 } , "mcpServers" : { "é" : { "command" : "x" , "args" : [ "y" ] } } }"#;

    fn read(text: &str) -> Result<Layer> {
        Layer::parse(&ConfigFile::beside("/p/.mcpx.json".into()), text)
    }

    proptest! {
        #![proptest_config(mcpx_fuzz::seeded())]

        #[test]
        fn layout_and_comments_change_nothing(
            mark in "\u{feff}?",
            gap in r"( |\t|\r\n|\n\n|/\* \} \*/|// é\r?\n){1,3}",
            comma in ",?",
        ) {
            let text = mark + &TOKENS.replace(" }", &format!("{comma} }}")).replace(' ', &gap);
            let said = |text| format!("{:?}", read(text).map(|it| (it.servers, it.settings, it.warnings)));
            prop_assert_eq!(said(&text), said(TOKENS));
        }

        #[test]
        fn damage_gives_a_config_or_an_error_with_a_place(at in 0..TOKENS.len(), junk in r#"[\]\[{}",:é\\0]{1,3}"#) {
            let (before, after) = TOKENS.split_at(TOKENS.floor_char_boundary(at));
            let result = read(&format!("{before}{junk}{after}"));
            let is_placed = matches!(result, Ok(_) | Err(Fault::At(_, 1, ..)));
            prop_assert!(is_placed);
        }
    }
}
