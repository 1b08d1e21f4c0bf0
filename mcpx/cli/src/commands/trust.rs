//! `trust`, and what other commands do about a project's files that are not trusted.

use std::collections::BTreeMap;
use std::path::{self, Path, PathBuf};

use mcpx_config::scripts::Scripts;
use mcpx_config::trust::{Item, Review, TrustStore};
use mcpx_config::{Owner, Sources};
use serde_json::{Value, json};

use super::App;
use crate::error::{Error, Result};
use crate::tree::Trust;
use crate::{input, output};

impl App {
    /// Asks about each file that is not trusted, or warns of it if no user can be asked.
    pub(super) fn handle_untrusted(&mut self, may_ask: bool) -> Result {
        let is_pending = |review: &&Review| review.pending().next().is_some();
        for review in self.context.reviews.clone().iter().filter(is_pending) {
            let store = TrustStore::locate()?;
            if may_ask && input::is_terminal() && !store.is_declined(review) {
                let (path, items) = (review.path.display(), describe(review.pending()));
                output::note(format!(
                    "{path} is not trusted. It would run, reach or loosen:\n{items}"
                ));
                if input::confirm("Trust it?")? {
                    store.approve(&review.path, &review.items)?;
                    self.context.reload()?;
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
            return self.list_files(&store.files(), "", "No file is trusted.");
        }
        let directory = match &wanted.path {
            Some(path) => path
                .canonicalize()
                .or_else(|_| path::absolute(path))
                .map_err(mcpx_config::Error::io(path))?,
            None => self.context.sources.directory().to_owned(),
        };
        match wanted.revoke {
            true => self.revoke(&store, &directory),
            false => self.approve(&store, &directory),
        }
    }

    fn approve(&self, store: &TrustStore, directory: &Path) -> Result {
        if !directory.is_dir() {
            let directory = directory.display();
            return Err(Error::usage(format!("{directory} is not a directory")));
        }
        let sources = Sources::at(directory.to_owned());
        // What cannot be read cannot be shown, and so is not trusted.
        sources.check()?;
        let mut reviews = reviews_of(&sources);
        reviews.retain(|review| !review.items.is_empty());
        for review in &reviews {
            store.approve(&review.path, &review.items)?;
        }
        if reviews.is_empty() && !self.is_json {
            output::note("No project's file here needs trust.");
        }
        let (mut files, mut text) = (Vec::new(), String::new());
        for Review { path, items, .. } in &reviews {
            text += &format!("trusted {}\n{}\n", path.display(), describe(items.iter()));
            let items = items.iter().map(|item| json!({ "label": item.label, "details": item.details, "new": item.is_pending }));
            files.push(json!({ "file": path.to_string_lossy(), "items": Value::from_iter(items) }));
        }
        self.show(&files, |_| output::inert(&text))
    }

    /// Revokes the trust in the project files of a directory, or in one file.
    fn revoke(&self, store: &TrustStore, path: &Path) -> Result {
        let sources = Sources::at(path.to_owned());
        let files = sources.files.iter();
        let governing = files.filter(|file| file.owner == Owner::Project);
        let governing = governing.map(|file| file.path.clone());
        let scripts = reviews_of(&sources).into_iter().map(|review| review.path);
        let governing: Vec<PathBuf> = governing.chain(scripts).filter(|_| path.is_dir()).collect();
        // The files of a project that is gone can only be found by where they were.
        let is_meant = |file: &PathBuf| {
            governing.contains(file) || file == path || (file.starts_with(path) && !file.exists())
        };
        let meant: Vec<_> = store.files().into_iter().filter(is_meant).collect();
        meant.iter().try_for_each(|file| store.revoke(file))?;
        self.list_files(&meant, "revoked ", "Nothing was trusted there.")
    }

    fn list_files(&self, files: &[PathBuf], prefix: &str, if_empty: &str) -> Result {
        let row = |file: &PathBuf| BTreeMap::from([("file", file.display().to_string())]);
        let rows: Vec<_> = files.iter().map(row).collect();
        self.list(&rows, if_empty, |row| [format!("{prefix}{}", row["file"])])
    }
}

fn reviews_of(sources: &Sources) -> Vec<Review> {
    let (settings, mut reviews) = sources.review();
    reviews.extend(Scripts::new(&settings, sources, Some(sources.directory())).reviews());
    reviews
}

/// The items as indented lines. A line break is escaped, so that no text can pose as another item.
fn describe<'a>(items: impl Iterator<Item = &'a Item>) -> String {
    let lines = items.flat_map(|item| {
        let details = item.details.iter().map(|line| format!("    {line}"));
        [format!("  {}", item.label)].into_iter().chain(details)
    });
    output::join(lines.map(|line| line.replace('\n', "\\n")), "\n")
}
