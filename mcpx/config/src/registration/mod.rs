//! Registers `mcpx serve` in a host's file, and undoes that.
//!
//! An edit is written only if the file then says what it said before, apart from mcpx's entry.

#[cfg(test)]
mod fuzz;
mod layout;
mod receipt;
mod table;

use std::fs;
use std::path::{Path, PathBuf};

use mcpx_wire::strip_bom;
use mcpx_wire::value::{items, members, one_or_more, text};
use serde_json::Value;

use self::layout::NAME;
use self::receipt::{Receipt, difference};
pub use self::table::{HOSTS, Host};
use crate::edit::rewrite_with;
use crate::entry::runs_mcpx_serve;
use crate::error::{Conflict, Error};
use crate::hosts::files::{Language, mend_surrogates, parse_document, read_verbatim};
use crate::hosts::formats::is_flat;

/// The entry of mcpx in one file of a host, which need not exist yet.
pub struct Registration {
    host: &'static Host,
    pub file: PathBuf,
}

impl Registration {
    pub fn of(host: &'static Host, is_for_project: bool) -> Result<Self, Error> {
        let file = host.file(is_for_project)?;
        Ok(Self { host, file })
    }

    /// Adds an entry that runs `program`, and says whether the file lacked it.
    pub fn add(&self, program: &str, args: &[String]) -> Result<bool, Error> {
        let (entry, mut is_added) = ((self.host.entry)(program, args), false);
        rewrite_with(&self.file, read_verbatim, |old| {
            let contents = Contents::parse(&self.file, old.unwrap_or_default(), self.host)?;
            if let Some(existing) = contents.entry() {
                let is_same = command_of(existing) == command_of(&entry);
                let conflict = || Conflict::OtherRegistration(self.file.clone()).into();
                return is_same.then_some(None).ok_or_else(conflict);
            }
            let new = contents.with(Some(&entry))?;
            Receipt::of(&self.file)?.write(old, &new)?;
            is_added = true;
            Ok(Some(new))
        })?;
        Ok(is_added)
    }

    /// Takes the entry out, and says whether there was one.
    pub fn remove(&self) -> Result<bool, Error> {
        if !self.file.exists() {
            return Ok(false);
        }
        let (receipt, mut is_removed) = (Receipt::of(&self.file)?, true);
        rewrite_with(&self.file, read_verbatim, |old| {
            let old = old.unwrap_or_default();
            match receipt.original(old) {
                Some(Some(original)) => return Ok(Some(original)),
                Some(None) if !self.file.is_symlink() => {
                    fs::remove_file(&self.file).map_err(Error::io(&self.file))?;
                    return Ok(None);
                }
                _ => {}
            }
            let contents = Contents::parse(&self.file, old, self.host)?;
            let Some(entry) = contents.entry() else {
                is_removed = false;
                return Ok(None);
            };
            self.require_own(entry)?;
            Ok(Some(contents.with(None)?))
        })?;
        receipt.discard();
        Ok(is_removed)
    }

    /// Refuses an entry that holds something of the user's. Hosts add flags and empty lists of
    /// their own accord, so those do not count.
    fn require_own(&self, entry: &Value) -> Result<(), Conflict> {
        let file = self.file.clone();
        if !runs_mcpx_serve(&command_of(entry)) {
            return Err(Conflict::ForeignEntry(file));
        }
        let written = (self.host.entry)("", &[]);
        let is_users = |(key, value): &(&String, &Value)| {
            let is_empty =
                text(value).is_empty() && items(value).len() + members(value).count() == 0;
            (!is_empty || value.is_number()) && *key != "type" && written.get(key).is_none()
        };
        let key = members(entry).find(is_users).map(|(key, _)| key.clone());
        key.map_or(Ok(()), |key| Err(Conflict::EditedEntry { file, key }))
    }
}

/// The program of an entry and its arguments, in any host's spelling.
fn command_of(entry: &Value) -> Vec<String> {
    let words = ["command", "cmd", "args"].map(|key| one_or_more(&entry[key]));
    let words = words.into_iter().flatten().filter_map(Value::as_str);
    words.map(str::to_owned).collect()
}

/// A host's file, parsed.
struct Contents<'a> {
    file: &'a Path,
    text: &'a str,
    root: Value,
    /// The path from `root` to the servers.
    keys: Vec<&'static str>,
}

impl<'a> Contents<'a> {
    fn parse(file: &'a Path, text: &'a str, host: &Host) -> Result<Self, Error> {
        let root = parse_document(file, strip_bom(text))?;
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let inner = &root[host.key]["servers"];
        let keys = match host.key {
            _ if name == ".mcp.json" && is_flat(&name, &root) => vec![],
            // That is opencode 2's layout, unless `servers` is itself a server.
            "mcp" if inner.is_object() && inner["type"].is_null() => vec!["mcp", "servers"],
            key => vec![key],
        };
        Ok(Self {
            file,
            text,
            root,
            keys,
        })
    }

    fn entry(&self) -> Option<&Value> {
        self.keys
            .iter()
            .fold(&self.root, |parent, key| &parent[key])
            .get(NAME)
    }

    /// The file's text with this entry, or with none.
    fn with(&self, entry: Option<&Value>) -> Result<String, Conflict> {
        let expected = self
            .split(self.root.clone())
            .map(|(_, rest)| (entry.cloned(), rest));
        let edited = self.edited(entry).filter(|edited| {
            let root = parse_document(self.file, strip_bom(edited)).ok();
            expected.is_some() && root.and_then(|root| self.split(root)) == expected
        });
        edited.ok_or_else(|| Conflict::UnknownLayout(self.file.to_owned()))
    }

    fn edited(&self, entry: Option<&Value>) -> Option<String> {
        let body = strip_bom(self.text);
        let mark = &self.text[..self.text.len() - body.len()];
        let language = Language::of(self.file, body);
        // The parser refuses half a surrogate pair, so the edit is made on a copy and carried over.
        let copy = mend_surrogates(body);
        let new = match entry {
            Some(entry) => layout::insert(language, &copy, &self.keys, entry)?,
            None => layout::remove(language, &copy, &self.keys)?,
        };
        let (replaced, added) = difference(&copy, &new);
        let (before, after) = (body.get(..replaced.start)?, body.get(replaced.end..)?);
        Some([mark, before, &new[added], after].concat())
    }

    /// The entry, and all else that a file says. No servers and an empty object of them are alike.
    fn split(&self, mut root: Value) -> Option<(Option<Value>, Value)> {
        fn object(value: &mut Value) -> Option<&mut serde_json::Map<String, Value>> {
            if value.is_null() {
                *value = Value::Object(serde_json::Map::new());
            }
            value.as_object_mut()
        }
        let mut servers = object(&mut root)?;
        for key in &self.keys {
            servers = object(servers.entry(*key).or_insert(Value::Null))?;
        }
        Some((servers.remove(NAME), root))
    }
}
