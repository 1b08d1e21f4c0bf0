//! Records what registering changed in a file, so that undoing it gives back the same bytes.

use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::digest::sha256;
use crate::error::Error;
use crate::file::{create_private, write_private};
use crate::state::StateDir;

/// The record for one host's file. It holds only the text that was replaced, and no copy of the file.
pub(super) struct Receipt(PathBuf);

/// The one range of `old`, and the one of `new`, outside which the two are the same.
pub(super) fn difference(old: &str, new: &str) -> (Range<usize>, Range<usize>) {
    let length =
        |(character, other): (char, char)| (character == other).then(|| character.len_utf8());
    let start: usize = old.chars().zip(new.chars()).map_while(length).sum();
    let from_end = old[start..].chars().rev().zip(new[start..].chars().rev());
    let tail: usize = from_end.map_while(length).sum();
    (start..old.len() - tail, start..new.len() - tail)
}

impl Receipt {
    pub(super) fn of(file: &Path) -> Result<Self, Error> {
        let name = sha256(file.as_os_str().as_encoded_bytes()) + ".json";
        Ok(Self(StateDir::locate()?.hosts().join(name)))
    }

    /// Records an edit. `old` is `None` for a file that it creates.
    pub(super) fn write(&self, old: Option<&str>, new: &str) -> Result<(), Error> {
        let (replaced, added) = difference(old.unwrap_or_default(), new);
        let record = json!({
            "digest": sha256(new.as_bytes()),
            "start": added.start,
            "end": added.end,
            "replaced": old.map(|old| &old[replaced]),
        });
        create_private(&self.0.with_file_name(""))?;
        write_private(&self.0, &record.to_string()).map_err(Error::io(&self.0))
    }

    /// What `write` was given as `old`, unless the file has changed since then.
    pub(super) fn original(&self, text: &str) -> Option<Option<String>> {
        let record: Value = serde_json::from_slice(&fs::read(&self.0).ok()?).ok()?;
        if record["digest"] != sha256(text.as_bytes()) {
            return None;
        }
        let offset = |key: &str| usize::try_from(record[key].as_u64()?).ok();
        let (before, after) = (text.get(..offset("start")?)?, text.get(offset("end")?..)?);
        Some(
            record["replaced"]
                .as_str()
                .map(|replaced| [before, replaced, after].concat()),
        )
    }

    pub(super) fn discard(self) {
        let _ = fs::remove_file(self.0);
    }
}
