//! `trust`, and what other commands say of a project that is not trusted.

use std::io::{self, IsTerminal};
use std::path::{self, Path, PathBuf};

use mcpx_config::scripts::Scripts;
use mcpx_config::trust::{Item, Review, TrustStore};
use mcpx_config::{Owner, Sources};
use serde_json::{Value, json};

use super::App;
use super::interview::read;
use crate::error::{Error, Result};
use crate::output;
use crate::tree::{Cli, Command, Trust};

/// What a command does about files that are not trusted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Manner {
    Ask,
    Warn,
    Nothing,
}

impl Manner {
    pub(super) fn of(cli: &Cli) -> Self {
        match cli.command {
            // A daemon gives its warnings once it has started.
            Command::Trust(_) | Command::Stop { .. } | Command::Daemon => Self::Nothing,
            // Its input is a host's.
            Command::Serve { .. } => Self::Warn,
            _ if cli.json || !io::stdin().is_terminal() || !io::stderr().is_terminal() => {
                Self::Warn
            }
            _ => Self::Ask,
        }
    }
}

impl App {
    pub(super) fn mention_untrusted(&mut self, manner: Manner) -> Result {
        let reviews = self.local.reviews.clone();
        let pending = reviews.iter().filter(|it| it.pending().next().is_some());
        for review in pending.filter(|_| manner != Manner::Nothing) {
            let store = TrustStore::locate()?;
            if manner == Manner::Ask && !store.is_declined(review) {
                let (path, items) = (review.path.display(), describe(review.pending()));
                output::note(format!(
                    "{path} is not trusted. It would run, reach or loosen:\n{items}"
                ));
                let answer = read("Trust it? [y/N] ")?.unwrap_or_default().to_lowercase();
                if ["y", "yes"].contains(&answer.trim()) {
                    store.approve(&review.path, &review.items)?;
                    self.local.review_again();
                    continue;
                }
                store.decline(review)?;
            }
            review.warning().iter().for_each(output::warn_once);
        }
        Ok(())
    }

    pub(super) fn trust(&self, wanted: &Trust) -> Result {
        let store = TrustStore::locate()?;
        if wanted.list {
            let rows = Vec::from_iter(
                store
                    .files()
                    .iter()
                    .map(|it| json!({ "file": it.to_string_lossy() })),
            );
            return self
                .format
                .list(&rows, "No file is trusted.", |row| [file_of(row)]);
        }
        let directory = match &wanted.path {
            Some(path) => (path.canonicalize().or_else(|_| path::absolute(path)))
                .map_err(mcpx_config::Error::io(path))?,
            None => self.local.sources.directory().to_owned(),
        };
        match wanted.revoke {
            true => self.revoke(&store, &directory),
            false => self.approve(&store, &directory),
        }
    }

    fn approve(&self, store: &TrustStore, directory: &Path) -> Result {
        if !directory.is_dir() {
            return Err(Error::usage(format!(
                "{} is not a directory",
                directory.display()
            )));
        }
        let sources = Sources::at(directory.to_owned());
        // What cannot be read cannot be shown, and so is not trusted.
        sources.check()?;
        let mut reviews = reviews_of(&sources);
        reviews.retain(|review| !review.items.is_empty());
        for review in &reviews {
            store.approve(&review.path, &review.items)?;
        }
        if reviews.is_empty() && !self.format.is_json {
            output::note("No project's file here needs trust.");
        }
        let item =
            |it: &Item| json!({ "label": it.label, "details": it.details, "new": it.is_pending });
        let file = |it: &Review| json!({ "file": it.path.to_string_lossy(), "items": Value::from_iter(it.items.iter().map(item)) });
        self.format
            .show(&Value::from_iter(reviews.iter().map(file)), |_| {
                let text = |it: &Review| {
                    format!(
                        "trusted {}\n{}\n",
                        it.path.display(),
                        describe(it.items.iter())
                    )
                };
                output::inert(&reviews.iter().map(text).collect::<String>())
            })
    }

    /// `path` is a directory, whose project's files are meant, or one such file.
    fn revoke(&self, store: &TrustStore, path: &Path) -> Result {
        let sources = Sources::at(path.to_owned());
        let governing = sources
            .files
            .iter()
            .filter(|it| it.owner == Owner::Project)
            .map(|it| it.path.clone());
        let scripts = reviews_of(&sources).into_iter().map(|review| review.path);
        let governing: Vec<PathBuf> = governing.chain(scripts).filter(|_| path.is_dir()).collect();
        let mut rows = Vec::new();
        // The files of a project that is gone can only be found by where they were.
        let is_meant = |it: &PathBuf| {
            governing.contains(it) || it == path || (it.starts_with(path) && !it.exists())
        };
        for file in store.files().into_iter().filter(is_meant) {
            store.revoke(&file)?;
            rows.push(json!({ "file": file.to_string_lossy() }));
        }
        (self.format).list(&rows, "Nothing was trusted there.", |row| {
            [format!("revoked {}", file_of(row))]
        })
    }
}

fn reviews_of(sources: &Sources) -> Vec<Review> {
    let (settings, mut reviews) = sources.review();
    reviews.extend(Scripts::new(&settings, sources, Some(sources.directory())).reviews());
    reviews
}

fn file_of(row: &Value) -> String {
    row["file"].as_str().unwrap_or_default().to_owned()
}

/// A line break in a file's text is spelt out, so that the text cannot pose as another item.
fn describe<'a>(items: impl Iterator<Item = &'a Item>) -> String {
    let lines = items.flat_map(|item| {
        let details = item.details.iter().map(|line| format!("    {line}"));
        [format!("  {}", item.label)].into_iter().chain(details)
    });
    Vec::from_iter(lines.map(|line| line.replace('\n', "\\n"))).join("\n")
}
