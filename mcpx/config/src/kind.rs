//! The kinds of value that a setting may have.

use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use bytesize::ByteSize;
use serde_json::{Map, Value};

use crate::endpoint::{Endpoint, EndpointError};
use crate::own_variable::home_dir;
use crate::timeout::{Timeout, TimeoutError};

#[derive(Clone, Copy, Debug)]
pub enum Kind {
    Duration,
    /// A whole number from 1.
    Count,
    /// A whole number from 0.
    Amount,
    /// A number of bytes.
    Size,
    Switch,
    /// Text, or empty for none. The field is its placeholder in help.
    Text(&'static str),
    /// Code that is kept as it is written, since `${` and white space mean something in a script. A
    /// config file may give it as an array of lines.
    Code,
    Port,
    Address,
    /// A daemon's socket or URL, or empty for none.
    Endpoint,
    Choice(&'static [&'static str]),
    Names,
    /// An array or, as text, a JSON array or words between spaces.
    Words,
    /// An array or, as text, separated by `:` like `PATH`.
    Paths,
    /// An object or, as text, its JSON.
    Object,
}

/// Why a value does not fit its kind.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ValueError {
    #[error("`{text}` is not {expected}")]
    Malformed { text: String, expected: String },
    #[error(transparent)]
    Timeout(#[from] TimeoutError),
    #[error(transparent)]
    Endpoint(#[from] EndpointError),
    #[error("it is not a JSON object: {0}")]
    Json(String),
    #[error("it must be {0}")]
    WrongType(&'static str),
    #[error("`{}` is not absolute", .0.display())]
    Relative(PathBuf),
}

impl ValueError {
    pub(crate) fn malformed(text: &str, expected: &str) -> Self {
        let (text, expected) = (text.to_owned(), expected.to_owned());
        Self::Malformed { text, expected }
    }
}

/// A value as a user would type it.
pub fn format(value: &Value) -> String {
    match value {
        Value::Null => "none".to_owned(),
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(format).collect::<Vec<_>>().join(","),
        other => other.to_string(),
    }
}

fn parsed<T: FromStr>(text: &str, expected: &str) -> Result<T, ValueError> {
    text.parse().or(Err(ValueError::malformed(text, expected)))
}

fn non_empty<'a>(items: impl Iterator<Item = &'a str>) -> Value {
    items.filter(|item| !item.is_empty()).collect()
}

impl Kind {
    pub fn parse(self, written: &str) -> Result<Value, ValueError> {
        let text = written.trim();
        let not = |expected: &str| ValueError::malformed(text, expected);
        let not_json = |error: serde_json::Error| ValueError::Json(error.to_string());
        let array = || serde_json::from_str::<Vec<String>>(text);
        Ok(match self {
            Self::Duration => text.parse::<Timeout>().map(|_| text)?.into(),
            Self::Count => match text.parse::<u32>() {
                Ok(count @ 1..) => count.into(),
                _ => return Err(not("a whole number from 1 to 4294967295")),
            },
            Self::Amount => parsed::<u32>(text, "a whole number from 0 to 4294967295")?.into(),
            Self::Size if text.parse::<ByteSize>().is_ok() => text.into(),
            Self::Size => return Err(not("a size, such as 500kB or 64MiB")),
            Self::Switch if matches!(text, "true" | "on" | "1") => true.into(),
            Self::Switch if matches!(text, "false" | "off" | "0") => false.into(),
            Self::Switch => return Err(not("true or false")),
            Self::Text(_) => text.into(),
            Self::Code => written.into(),
            Self::Port if text == "none" => Value::Null,
            Self::Port => parsed::<u16>(text, "a port from 0 to 65535, or none")?.into(),
            Self::Address => parsed::<IpAddr>(text, "an IP address")?.to_string().into(),
            Self::Endpoint if matches!(text, "" | "none") => "".into(),
            Self::Endpoint => text.parse::<Endpoint>()?.to_string().into(),
            Self::Choice(choices) if choices.contains(&text) => text.into(),
            Self::Choice(choices) => return Err(not(&choices.join(" or "))),
            Self::Names => non_empty(text.split(',').map(str::trim)),
            Self::Words if !text.starts_with('[') => text.split_whitespace().collect(),
            Self::Words => array().map_err(|_| not("a JSON array of strings"))?.into(),
            Self::Paths if let Ok(paths) = array() => non_empty(paths.iter().map(String::as_str)),
            Self::Paths => non_empty(text.split(':')),
            Self::Object if text.is_empty() => Map::new().into(),
            Self::Object => Value::Object(serde_json::from_str(text).map_err(not_json)?),
        })
    }

    /// The checked value, from JSON or from a string that spells it.
    pub(crate) fn accept(self, value: &Value) -> Result<Value, ValueError> {
        match (self, value) {
            (_, Value::String(text)) => self.parse(text),
            (Self::Code, Value::Array(lines)) if lines.iter().all(Value::is_string) => {
                let lines: Vec<_> = lines.iter().filter_map(Value::as_str).collect();
                Ok(lines.join("\n").into())
            }
            (Self::Paths, Value::Array(paths)) if paths.iter().all(Value::is_string) => {
                self.parse(&value.to_string())
            }
            (Self::Paths, _) => Err(ValueError::WrongType("an array of paths")),
            (Self::Words, Value::Array(_)) => self.parse(&value.to_string()),
            (Self::Object, Value::Object(_)) => Ok(value.clone()),
            (Self::Object, _) => Err(ValueError::WrongType("an object")),
            (Self::Names, Value::Array(_))
            | (Self::Port, Value::Null)
            | (_, Value::Bool(_) | Value::Number(_)) => self.parse(&format(value)),
            _ => Err(ValueError::WrongType("a string")),
        }
    }

    /// The text that `parse` turns back into this value.
    pub fn write(self, value: &Value) -> String {
        match self {
            Self::Paths | Self::Words => value.to_string(),
            _ => format(value),
        }
    }

    /// Whether two checked values mean the same, as `60s` and `1m` do.
    pub fn same(self, left: &Value, right: &Value) -> bool {
        let limit = self.as_limit(left);
        left == right || (limit.is_some() && limit == self.as_limit(right))
    }

    /// Whether both checked values are limits of time or size, and `left` is the lower.
    pub fn is_tighter(self, left: &Value, right: &Value) -> bool {
        matches!(self, Self::Duration | Self::Size) && self.as_limit(left) < self.as_limit(right)
    }

    /// A checked time, size or count as a number, where 0 means no limit and so ranks highest.
    pub(crate) fn as_limit(self, value: &Value) -> Option<u128> {
        let text = format(value);
        let amount = match self {
            Self::Duration => text.parse::<Timeout>().ok()?.length().as_millis(),
            Self::Size => text.parse::<ByteSize>().ok()?.as_u64().into(),
            _ => value.as_u64()?.into(),
        };
        Some(if amount == 0 { u128::MAX } else { amount })
    }

    /// Makes the paths in a checked value absolute. With no `base`, a relative one is an error.
    pub(crate) fn anchor(self, value: Value, base: Option<&Path>) -> Result<Value, ValueError> {
        let absolute = |path: &Value| -> Result<Value, ValueError> {
            let path = Path::new(path.as_str().unwrap_or_default());
            let whole = match (path.strip_prefix("~").ok().zip(home_dir()), base) {
                (Some((rest, home)), _) => home.join(rest),
                _ if path.is_absolute() => path.to_owned(),
                (None, Some(base)) => base.join(path),
                (None, None) => return Err(ValueError::Relative(path.to_owned())),
            };
            let plain: PathBuf = whole.components().collect();
            Ok(plain.to_string_lossy().into())
        };
        let is_socket = |text: &str| matches!(text.parse(), Ok(Endpoint::Socket(_)));
        match (self, &value) {
            (Self::Paths, Value::Array(paths)) => paths.iter().map(absolute).collect(),
            (Self::Endpoint, Value::String(text)) if is_socket(text) => absolute(&value),
            _ => Ok(value),
        }
    }

    /// What stands for a value in help.
    pub fn placeholder(self) -> &'static str {
        match self {
            Self::Duration => "DURATION",
            Self::Count | Self::Amount => "N",
            Self::Size => "SIZE",
            Self::Switch => "BOOL",
            Self::Text(placeholder) => placeholder,
            Self::Code => "CODE",
            Self::Port => "PORT",
            Self::Address => "IP",
            Self::Endpoint => "SOCKET|URL",
            Self::Choice(_) => "MODE",
            Self::Names => "A,B",
            Self::Words => "WORDS",
            Self::Paths => "PATH:PATH",
            Self::Object => "JSON",
        }
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::document::Document;
    use crate::{ConfigFile, Definition, Settings, Source, Sources, edit, setting};

    /// A setting of this kind.
    fn of(kind: Kind) -> &'static Definition {
        match kind {
            Kind::Paths => setting::PATHS_SCRIPTS,
            Kind::Object => setting::SCRIPT_PROFILES,
            Kind::Code => setting::SCRIPT_PREFIX,
            _ => setting::PROMPT_MODEL,
        }
    }

    /// `text` is the value as a config file has it.
    fn from_file(kind: Kind, text: &str) -> Result<Settings, String> {
        let file = ConfigFile::beside("/project/.mcpx/config.json".into());
        let lookup = Default::default();
        let (document, mut settings) = (Document::new(&file, text, &lookup), Settings::default());
        let value = document.root().unwrap().unwrap();
        let read = crate::layer::read_setting(&document, of(kind), &value, &mut settings);
        read.map(|()| settings).map_err(|error| error.to_string())
    }

    fn given(kind: Kind, text: &str, source: Source) -> Result<Settings, String> {
        let mut settings = Settings::default();
        settings
            .set(of(kind), &text.into(), source)
            .map_err(|error| error.to_string())?;
        Ok(settings)
    }

    #[test]
    fn paths_in_a_file_start_from_its_base_and_keep_their_commas_and_colons() {
        let text = r#"["./a,b:c", "/d", "${MCPX_TEST_UNSET:-e}", "~/f"]"#;
        let paths = from_file(Kind::Paths, text)
            .unwrap()
            .get(setting::PATHS_SCRIPTS);
        let home = home_dir().unwrap().join("f");
        let expected = ["/project/a,b:c", "/d", "/project/e"].map(PathBuf::from);
        assert_eq!(paths, [&expected[..], &[home]].concat());
        let error = from_file(Kind::Paths, "[1]").unwrap_err();
        assert!(error.ends_with(":1:1: paths.scripts: it must be an array of paths"));
    }

    #[test]
    fn paths_in_a_variable_or_flag_start_from_the_current_directory() {
        let expected = [std::env::current_dir().unwrap().join("a,b"), "/c".into()];
        for source in [Source::Environment, Source::Flag] {
            for text in ["a,b::/c", r#"["a,b", "/c"]"#] {
                let settings = given(Kind::Paths, text, source).unwrap();
                assert_eq!(settings.get(setting::PATHS_SCRIPTS), expected);
            }
        }
    }

    #[test]
    fn a_request_has_no_directory_for_a_path_to_start_from() {
        let error = given(Kind::Paths, "/a:b", Source::Request).unwrap_err();
        assert_eq!(error, "paths.scripts: `b` is not absolute");
    }

    #[test]
    fn an_object_is_one_in_a_file_and_json_text_elsewhere() {
        let object = |settings: Settings| Value::from(settings.get(setting::SCRIPT_PROFILES));
        let text = r#"{ /* mine */ "a": ["${MCPX_TEST_UNSET:-b}", 1, true, null], }"#;
        let expected = json!({"a": ["b", 1, true, null]});
        assert_eq!(object(from_file(Kind::Object, text).unwrap()), expected);
        let flag = given(Kind::Object, &expected.to_string(), Source::Flag);
        assert_eq!(object(flag.unwrap()), expected);
        assert_eq!(object(Settings::default()), json!({}));
        assert!(given(Kind::Object, "[1]", Source::Flag).is_err());
        assert!(from_file(Kind::Object, "[1]").is_err());
        assert!(from_file(Kind::Object, r#"{"a": 1, "a": 2}"#).is_err());
    }

    #[test]
    fn code_is_never_trimmed_split_or_expanded() {
        let code = "  f(a, b);\nlog(`${a}`);\n";
        for settings in [
            given(Kind::Code, code, Source::Flag),
            from_file(Kind::Code, &json!(code).to_string()),
            from_file(Kind::Code, r#"["  f(a, b);", "log(`${a}`);", ""]"#),
        ] {
            assert_eq!(settings.unwrap().get(setting::SCRIPT_PREFIX), code);
        }
    }

    #[test]
    fn a_persisted_value_reads_back_as_it_was_given() {
        let folder = tempfile::tempdir().unwrap();
        let file = ConfigFile::beside(folder.path().join(".mcpx.json"));
        let sources = Sources::at(folder.path().to_owned()).only(file.clone());
        for (kind, value) in [
            (Kind::Text(""), json!("a, ${b}\n$${c}")),
            (Kind::Code, json!(" `${a}`,\n")),
            (Kind::Paths, json!(["/a:${b}"])),
            (Kind::Object, json!({"a": ["${b}"]})),
        ] {
            edit::put_setting(&sources, &file, of(kind), Some(&value)).unwrap();
            let held: Value = serde_json::from_slice(&fs::read(&file.path).unwrap()).unwrap();
            let (group, name) = of(kind).group_and_name();
            let read = from_file(kind, &held[group][name].to_string()).unwrap();
            assert_eq!(read.show(of(kind)).0, value);
        }
    }

    proptest! {
        #![proptest_config(mcpx_fuzz::seeded())]

        #[test]
        fn whatever_parses_is_written_as_text_that_parses_the_same(text in r#"[\[\]{}",:a/1 \n]{0,8}"#) {
            for kind in [Kind::Text(""), Kind::Code, Kind::Names, Kind::Words, Kind::Paths, Kind::Object] {
                if let Ok(value) = kind.parse(&text) {
                    prop_assert_eq!(kind.parse(&kind.write(&value)), Ok(value.clone()));
                    prop_assert_eq!(kind.accept(&value), Ok(value));
                }
            }
        }
    }
}
