//! Keeps an imported server's secrets out of a project's file, which may be committed.
//!
//! Each becomes a variable. Its value goes to a private file beside the user's config, which the
//! entry names in `envFile`, so the server works at once and the host's copy can be removed.

use std::fs;
use std::path::{Path, PathBuf};

use mcpx_wire::value::text;
use mcpx_wire::{Rule, rule};
use serde_json::Value;

use super::Imported;
use crate::config_file::ConfigFile;
use crate::credentials::{SECRET_AUTH_KEYS, credentials_in, is_credential, without_scheme};
use crate::error::Error;
use crate::fault::Fault;
use crate::file::{create_private, write_private};
use crate::hosts::Candidate;
use crate::hosts::text::{escape, input_variable};
use crate::merge::Merged;
use crate::own_variable::home_dir;
use crate::server::underscored;
use crate::{digest, directories, env_file, variables};

/// Moves an imported server's secrets to a private file, out of the project's config.
pub(crate) const NO_SECRET_IN_PROJECT: Rule = rule!("import.no-secret-in-project");

/// Stands for a reference to a variable, while secrets are looked for around it.
const REFERENCE: char = '\0';

/// The secrets that were taken out of one entry.
pub(super) struct ExtractedSecrets {
    server: String,
    file: PathBuf,
    pairs: Vec<(String, String)>,
    copied: Vec<String>,
    /// What the file held before.
    earlier: Option<String>,
}

/// Takes the secrets out of an entry, unless it has none or `target` may hold them.
pub(super) fn extract(
    candidate: &mut Candidate,
    target: &ConfigFile,
) -> Result<Option<ExtractedSecrets>, Error> {
    let (Ok(fields), true) = (&mut candidate.fields, target.is_in_project()) else {
        return Ok(None);
    };
    let owner = digest::sha256(format!("{target}\0{}", candidate.name).as_bytes());
    let name = underscored(&candidate.name);
    let folder = directories::secrets_directory().ok_or(Fault::NoHome("XDG_CONFIG_HOME"))?;
    let file = folder.join(format!("{name:.64}-{owner:.12}.env"));
    let mut secrets = ExtractedSecrets {
        server: candidate.name.clone(),
        earlier: fs::read_to_string(&file).ok(),
        file,
        pairs: Vec::new(),
        copied: std::mem::take(&mut candidate.copied),
    };
    let mut cleaned = fields.clone();
    for (key, value) in &mut cleaned {
        secrets.take_from(key, value);
    }
    if !NO_SECRET_IN_PROJECT.refuses(!secrets.pairs.is_empty()) {
        return Ok(None);
    }
    let own = Value::from(from_home(&secrets.file));
    let files = match cleaned.remove("envFile") {
        None => own,
        Some(Value::Array(others)) => others.into_iter().chain([own]).collect(),
        Some(other) => vec![other, own].into(),
    };
    cleaned.insert("envFile".to_owned(), files);
    *fields = cleaned;
    Ok(Some(secrets))
}

impl ExtractedSecrets {
    fn take_from(&mut self, key: &str, value: &mut Value) {
        match (key, value) {
            ("env" | "headers" | "auth", Value::Object(members)) => {
                for (name, value) in members {
                    let Value::String(text) = value else { continue };
                    let bare = without_references(text);
                    let is_meant = match key {
                        "auth" => SECRET_AUTH_KEYS.contains(&name.as_str()),
                        _ => is_credential(name, without_scheme(&bare)),
                    };
                    let secrets = match is_meant {
                        true => vec![without_scheme(&bare).to_owned()],
                        false => credentials_in(&[bare]),
                    };
                    self.take_out(name, text, &secrets);
                }
            }
            ("args", Value::Array(args)) => {
                let words: Vec<_> = args.iter().map(text).map(without_references).collect();
                for (index, arg) in args.iter_mut().enumerate() {
                    let Value::String(text) = arg else { continue };
                    let mut secrets = credentials_in(&words[index.saturating_sub(1)..=index]);
                    let earlier = credentials_in(&words[index.saturating_sub(1)..index]);
                    secrets.retain(|secret| {
                        !earlier.contains(secret)
                            || credentials_in(&words[index..=index]).contains(secret)
                    });
                    self.take_out(&format!("argument {}", index + 1), text, &secrets);
                }
            }
            ("command" | "url", Value::String(text)) => {
                self.take_out(key, text, &credentials_in(&[without_references(text)]));
            }
            _ => {}
        }
    }

    /// Puts a variable in the place of each secret, and takes away each default that is one.
    fn take_out(&mut self, label: &str, text: &mut String, secrets: &[String]) {
        let literal = secrets.iter().filter(|secret| !secret.contains(REFERENCE));
        let literal = literal.chain(&self.copied).filter(|text| !text.is_empty());
        let literal: Vec<_> = literal.cloned().collect();
        let mut rewritten = String::new();
        for (mut run, reference) in runs(text) {
            let mut after = String::new();
            let last_in = |run: &str| literal.iter().map(|it| (run.rfind(it), it)).max();
            while let Some((Some(at), secret)) = last_in(run) {
                let name = self.keep(label, secret);
                after = format!("${{{name}}}{}{after}", &run[at + secret.len()..]);
                run = &run[..at];
            }
            rewritten += &(run.to_owned() + &after);
            let stands_for_secret = secrets.iter().any(|secret| secret.contains(REFERENCE));
            rewritten += &match reference.trim_end_matches('}').split_once(":-") {
                Some((start, default))
                    if default.contains(char::is_alphanumeric)
                        && (stands_for_secret || is_credential(start, default)) =>
                {
                    let name = start.trim_start_matches("${");
                    self.pairs.push((name.to_owned(), default.to_owned()));
                    format!("{start}}}")
                }
                _ => reference.to_owned(),
            };
        }
        *text = rewritten;
    }

    /// Gives the name of the variable that now holds this run of config text.
    fn keep(&mut self, label: &str, run: &str) -> String {
        let mut name = input_variable(&format!("{} {label}", self.server));
        while self.pairs.iter().any(|(taken, _)| *taken == name) {
            name.push('_');
        }
        let value = variables::expand_with(run, |_| None).unwrap_or_else(|_| run.to_owned());
        self.pairs.push((name.clone(), value));
        name
    }

    fn text(&self) -> String {
        let line = |(name, value): &(String, String)| env_file::line(name, value);
        self.pairs.iter().map(line).collect()
    }

    /// Writes the file of secrets. Other values, which an earlier import wrote or the user has
    /// rotated since, stay unless `replace` is given.
    pub(super) fn save(&self, replace: bool) -> Result<(), Error> {
        if self.earlier.is_some() && !replace {
            return Ok(());
        }
        create_private(&self.file.with_file_name(""))?;
        write_private(&self.file, &self.text()).map_err(Error::io(&self.file))
    }

    pub(super) fn report(&self, imported: &mut Imported) {
        let (file, now) = (self.file.display(), fs::read_to_string(&self.file).ok());
        let has_changed = self.earlier.is_some() && self.earlier != now;
        if now != Some(self.text()) {
            let note = format!("{file} has other values for its secrets, and keeps them");
            imported.notes.push(note + "; --force replaces them");
        } else if imported.merged == Some(Merged::Unchanged) && has_changed {
            imported.merged = Some(Merged::Replaced);
        } else if imported.merged != Some(Merged::Conflict) {
            let names: Vec<_> = self.pairs.iter().map(|(name, _)| name.as_str()).collect();
            let names = names.join(", ");
            let note = format!("its secrets are kept out of the project: {file} sets {names}");
            imported.notes.push(note);
        }
    }
}

/// Config text as runs of literal text, each with the reference to a variable that follows it.
fn runs(text: &str) -> Vec<(&str, &str)> {
    let (mut runs, mut start) = (Vec::new(), 0);
    for (at, _) in text.match_indices("${") {
        let is_reference = at >= start && !text[..at].ends_with('$');
        if let Some(length) = text[at..].find('}').filter(|_| is_reference) {
            runs.push((&text[start..at], &text[at..=at + length]));
            start = at + length + 1;
        }
    }
    runs.push((&text[start..], ""));
    runs
}

fn without_references(text: &str) -> String {
    let mark = |(run, reference): (&str, &str)| match reference {
        "" => run.to_owned(),
        _ => format!("{run}{REFERENCE}"),
    };
    runs(text).into_iter().map(mark).collect()
}

fn from_home(path: &Path) -> String {
    let inside = home_dir().and_then(|home| Some(path.strip_prefix(home).ok()?.to_owned()));
    match inside {
        Some(inside) => format!("${{HOME}}/{}", escape(&inside.to_string_lossy())),
        None => escape(&path.to_string_lossy()),
    }
}
