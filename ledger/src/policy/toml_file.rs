//! Reads the TOML files, which share an optional `version` key.

use std::fmt;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::DeserializeOwned;
use toml::de::{DeTable, Deserializer};

use crate::error::{Error, Result};
use crate::files;
use crate::format::Location;

pub(super) const VERSION: u32 = 1;

/// A line of a file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    pub path: PathBuf,
    pub line: usize,
}

impl Place {
    pub fn location(&self) -> Location {
        Location {
            file: self.path.to_string_lossy().into_owned(),
            line: u32::try_from(self.line).unwrap_or(u32::MAX),
        }
    }

    pub(super) fn error(&self, cause: impl fmt::Display) -> Error {
        Error::malformed(&self.path, self.line, cause)
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.path.display(), self.line)
    }
}

pub(super) struct TomlFile {
    path: PathBuf,
    text: String,
    line_starts: Vec<usize>,
}

impl TomlFile {
    pub(super) fn open(path: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            version: Option<toml::Spanned<u32>>,
        }

        let text = files::read_text(path)?;
        let file = Self {
            path: path.to_owned(),
            line_starts: text.match_indices('\n').map(|(at, _)| at + 1).collect(),
            text,
        };
        let versioned: Versioned =
            toml::from_str(&file.text).map_err(|error| file.fault(&error))?;
        match versioned.version {
            Some(version) if *version.get_ref() != VERSION => {
                Err(file.place(version.span().start).error(format!(
                    "this file has format version {version}, and this coverage-ledger reads \
                     version {VERSION}: upgrade it"
                )))
            }
            _ => Ok(file),
        }
    }

    /// All but `version`, which `open` has checked.
    pub(super) fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        let parsed = DeTable::parse(&self.text).and_then(|mut table| {
            table.get_mut().remove("version");
            T::deserialize(Deserializer::from(table))
        });
        parsed.map_err(|error| self.fault(&error))
    }

    fn fault(&self, error: &toml::de::Error) -> Error {
        let offset = error.span().map_or(0, |span| span.start);
        self.place(offset).error(error.message())
    }

    pub(super) fn place(&self, offset: usize) -> Place {
        Place {
            path: self.path.clone(),
            line: 1 + self.line_starts.partition_point(|start| *start <= offset),
        }
    }
}
