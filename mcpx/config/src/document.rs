//! Reads one config file, with errors that point into it.

use std::cell::{Cell, OnceCell};
use std::collections::HashSet;

use jsonc_parser::ast::{ObjectProp, Value};
use jsonc_parser::common::Ranged;
use jsonc_parser::errors::ParseErrorKind;
use jsonc_parser::{CollectOptions, ParseOptions};
use serde_json::Value as Json;

use crate::environment::Lookup;
use crate::expander::Expander;
use crate::import::Switches;
use crate::setting::{self, Kind};
use crate::{Config, ConfigFile, Definition, Error, Settings, Source, entry, variables};

pub(crate) const SERVERS_KEY: &str = "mcpServers";
pub(crate) const BYTE_ORDER_MARK: char = '\u{feff}';

/// JSON, comments and trailing commas, and nothing else of JSON5.
pub(crate) const SYNTAX: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

const START: (usize, usize, usize) = (0, 1, 1);

pub(crate) struct Document<'a> {
    pub(crate) file: &'a ConfigFile,
    text: &'a str,
    pub(crate) lookup: &'a Lookup,
    pub(crate) expander: Expander<'a>,
    /// What a host has turned off, if the file is one that hosts read.
    pub(crate) switches: OnceCell<Switches>,
    /// The offset, line and column of the last fault, since a file may have a great many.
    last_place: Cell<(usize, usize, usize)>,
}

/// With this process's variables, and in no project.
pub(crate) fn parse(file: &ConfigFile, text: &str) -> Result<Config, Error> {
    parse_with(file, text, &Lookup::default())
}

pub(crate) fn parse_with(file: &ConfigFile, text: &str, lookup: &Lookup) -> Result<Config, Error> {
    let document = Document::new(file, text, lookup);
    let mut config = Config::default();
    let Some(root) = document.root()? else {
        return Ok(config);
    };
    for member in document.members(&root, "the config")? {
        match member.name.as_str() {
            "$schema" => {}
            SERVERS_KEY => {
                for entry in document.members(&member.value, SERVERS_KEY)? {
                    config.servers.extend(entry::parse(&document, entry)?);
                }
            }
            key => document.read_settings(key, member, &mut config)?,
        }
    }
    Ok(config)
}

/// Each server and setting that is sound by itself, whatever is wrong with the others.
pub(crate) fn parse_loosely(file: &ConfigFile, text: &str) -> Config {
    let (lookup, mut config) = (Lookup::default(), Config::default());
    let document = Document::new(file, text, &lookup);
    let root = document.root().ok().flatten();
    for member in root.iter().flat_map(properties) {
        let key = member.name.as_str();
        if key == SERVERS_KEY {
            let entries = properties(&member.value).iter();
            let servers = entries.flat_map(|it| entry::parse(&document, it).ok().flatten());
            config.servers.extend(servers);
        } else if is_group(key) {
            for inner in properties(&member.value) {
                let key = format!("{key}.{}", inner.name.as_str());
                let _ = document.read_settings(&key, inner, &mut config);
            }
        } else {
            let _ = document.read_settings(key, member, &mut config);
        }
    }
    config
}

pub(crate) fn properties<'v, 'a>(value: &'v Value<'a>) -> &'v [ObjectProp<'a>] {
    match value {
        Value::Object(object) => &object.properties,
        _ => &[],
    }
}

impl<'a> Document<'a> {
    pub(crate) fn new(file: &'a ConfigFile, text: &'a str, lookup: &'a Lookup) -> Self {
        let text = text.trim_start_matches(BYTE_ORDER_MARK);
        Self {
            file,
            text,
            lookup,
            expander: Expander::new(file, lookup),
            switches: OnceCell::new(),
            last_place: Cell::new(START),
        }
    }

    /// `None` if the file holds nothing but comments.
    pub(crate) fn root(&self) -> Result<Option<Value<'a>>, Error> {
        jsonc_parser::parse_to_ast(self.text, &CollectOptions::default(), &SYNTAX)
            .map(|parsed| parsed.value)
            .map_err(|error| match error.kind() {
                // The parser has room for 512, and an object's member takes one too.
                ParseErrorKind::NestingDepthExceeded => self.error(
                    &error.range(),
                    "it nests deeper than the limit of 256 levels",
                ),
                cause => self.error(&error.range(), cause),
            })
    }

    /// Checks the syntax, and that whatever an edit may add to is an object.
    pub(crate) fn check_shape(&self) -> Result<(), Error> {
        let Some(root) = self.root()? else {
            return Ok(());
        };
        for member in self.members(&root, "the config")? {
            let key = member.name.as_str();
            if key == SERVERS_KEY || is_group(key) {
                self.members(&member.value, key)?;
            }
        }
        Ok(())
    }

    pub(crate) fn error(&self, at: &impl Ranged, cause: impl ToString) -> Error {
        let offset = self.text.floor_char_boundary(at.start());
        let earlier = Some(self.last_place.get()).filter(|it| it.0 <= offset);
        let (start, mut line, mut column) = earlier.unwrap_or(START);
        for character in self.text[start..offset].chars() {
            (line, column) = match character {
                '\n' => (line + 1, 1),
                _ => (line, column + 1),
            };
        }
        self.last_place.set((offset, line, column));
        Error::At {
            file: self.file.path.clone(),
            line,
            column,
            cause: cause.to_string(),
        }
    }

    pub(crate) fn members<'v>(
        &self,
        value: &'v Value<'a>,
        what: &str,
    ) -> Result<&'v [ObjectProp<'a>], Error> {
        let Value::Object(object) = value else {
            return Err(self.error(value, format!("{what} must be an object")));
        };
        let mut names = HashSet::new();
        for member in &object.properties {
            let name = member.name.as_str();
            if !names.insert(name) {
                return Err(self.error(member, format!("`{name}` appears twice in {what}")));
            }
        }
        Ok(&object.properties)
    }

    /// A string, or a number or boolean as it is written.
    pub(crate) fn scalar(&self, value: &Value<'_>, what: &str) -> Result<String, Error> {
        match value {
            Value::StringLit(text) => Ok(text.value.to_string()),
            Value::NumberLit(number) => Ok(number.value.to_owned()),
            Value::BooleanLit(boolean) => Ok(boolean.value.to_string()),
            _ => Err(self.error(value, format!("{what} must be a string"))),
        }
    }

    /// The whole file as it is written.
    pub(crate) fn to_json(&self) -> Result<Json, Error> {
        let root = self.root()?;
        root.map_or(Ok(Json::Null), |root| self.json(&root, None))
    }

    /// Given the key of a setting, expands the variables in its strings.
    pub(crate) fn json(&self, value: &Value<'a>, key: Option<&str>) -> Result<Json, Error> {
        Ok(match (value, key) {
            (Value::StringLit(text), Some(key)) => variables::expand(&text.value)
                .map_err(|cause| self.error(value, format!("{key}: {cause}")))?
                .into(),
            (Value::StringLit(text), None) => text.value.as_ref().into(),
            (Value::NumberLit(number), _) => {
                (number.value.parse()).unwrap_or_else(|_| number.value.into())
            }
            (Value::BooleanLit(flag), _) => flag.value.into(),
            (Value::NullKeyword(_), _) => Json::Null,
            (Value::Array(array), _) => {
                let items = array.elements.iter().map(|item| self.json(item, key));
                items.collect::<Result<_, _>>()?
            }
            (Value::Object(object), _) => {
                if let Some(key) = key {
                    self.members(value, key)?;
                }
                let members = (object.properties.iter())
                    .map(|it| Ok((it.name.as_str(), self.json(&it.value, key)?)));
                members.collect::<Result<_, Error>>()?
            }
        })
    }

    pub(crate) fn read_setting(
        &self,
        setting: &Definition,
        value: &Value<'a>,
        settings: &mut Settings,
    ) -> Result<(), Error> {
        let expands = !matches!(setting.kind, Kind::Code);
        let given = self.json(value, expands.then_some(setting.key))?;
        if given.is_null() {
            return Ok(());
        }
        let taken = settings.take(setting, &given, Source::File, Some(self.file));
        taken.map_err(|cause| self.error(value, cause))
    }

    /// Reads the setting `key`, or the group of settings under it.
    fn read_settings(
        &self,
        key: &str,
        member: &ObjectProp<'a>,
        config: &mut Config,
    ) -> Result<(), Error> {
        let value = &member.value;
        if let Ok(setting) = Definition::find(key) {
            self.read_setting(setting, value, &mut config.settings)?;
            (config.written_settings).push((setting, self.json(value, None)?));
        } else if is_group(key) {
            for inner in self.members(value, key)? {
                self.read_settings(&format!("{key}.{}", inner.name.as_str()), inner, config)?;
            }
        } else {
            let warning = self.error(member, format!("unknown setting `{key}` is ignored"));
            config.warnings.push(warning.to_string());
        }
        Ok(())
    }
}

fn is_group(key: &str) -> bool {
    let mut rests = setting::ALL
        .iter()
        .filter_map(|setting| setting.key.strip_prefix(key));
    rests.any(|rest| rest.starts_with('.'))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const TOKENS: &str = r#"{ "search" : { "limit" : 3 } , "mcpServers" : { "é" : { "command" : "x" , "args" : [ "y" ] } } }"#;

    fn read(text: &str) -> Result<Config, Error> {
        parse(&ConfigFile::beside("/p/.mcpx.json".into()), text)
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
            let is_placed = matches!(result, Ok(_) | Err(Error::At { line: 1, .. }));
            prop_assert!(is_placed);
        }
    }
}
