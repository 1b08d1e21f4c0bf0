//! The directories in which scripts and recipes are found by name.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use mcpx_wire::{Rule, rule};

use crate::error::{Conflict, Error};
use crate::fault::Fault;
pub use crate::file::read_text as read;
use crate::file::write_private;
use crate::kind::ValueError;
use crate::settings::Settings;
use crate::sources::Sources;
use crate::trust::{self, Item, Review, TrustStore};
use crate::{ceilings, directories, setting};

/// Refuses a script's name that is too long, or could lead out of its directory.
pub const NAME_STAYS_INSIDE: Rule = rule!("scripts.name-stays-inside");
/// The extensions of scripts, in order of preference.
const EXTENSIONS: [&str; 4] = ["ts", "mts", "js", "mjs"];
const PROJECT_DIRECTORY: &str = ".mcpx/scripts";
const MAX_NAME_BYTES: usize = 128;

pub struct Scripts {
    /// The directories to search, the nearest first.
    directories: Vec<PathBuf>,
    /// The user's directory, if the others were found in projects and so need trust.
    guarded: Option<PathBuf>,
}

fn user_directory() -> Option<PathBuf> {
    Some(directories::user_directory()?.join("scripts"))
}

fn check_name(name: &str) -> Result<(), Error> {
    let is_plain = |c: char| c.is_alphanumeric() || "-_.".contains(c);
    let fits = (1..=MAX_NAME_BYTES).contains(&name.len()) && !name.starts_with(['.', '-']);
    if NAME_STAYS_INSIDE.refuses(!name.chars().all(is_plain) || !fits) {
        let expected = format!(
            "a script's name: use up to {MAX_NAME_BYTES} letters, digits, `_`, and after the first also `-` and `.`"
        );
        return Err(Fault::from(ValueError::malformed(name, &expected)).into());
    }
    Ok(())
}

/// A script's file name without its extension.
fn stem(file: &str) -> Option<&str> {
    let (stem, extension) = file.rsplit_once('.')?;
    EXTENSIONS.contains(&extension).then_some(stem)
}

fn find_in(directory: &Path, name: &str) -> Option<PathBuf> {
    let whole = stem(name).map(|_| name.to_owned());
    let extended = EXTENSIONS.map(|extension| format!("{name}.{extension}"));
    let files = whole.into_iter().chain(extended);
    let mut paths = files.map(|file| directory.join(file));
    paths.find(|path| path.is_file())
}

fn names_in(directory: &Path) -> impl Iterator<Item = String> + use<> {
    let entries = fs::read_dir(directory).into_iter().flatten().flatten();
    entries.filter_map(|entry| {
        let file = entry.file_name().into_string().ok()?;
        let name = stem(&file).filter(|it| !it.starts_with('.') && !it.ends_with(".d"));
        name.map(str::to_owned)
    })
}

impl Scripts {
    /// The directories for a command in `here`. A daemon is in no one directory, and gives `None`.
    pub fn new(settings: &Settings, sources: &Sources, here: Option<&Path>) -> Self {
        let listed = settings.get(setting::PATHS_SCRIPTS);
        if !listed.is_empty() {
            return Self::of(listed);
        }
        let above = here.into_iter().flat_map(Path::ancestors);
        let inside = |project: &Path| project.join(PROJECT_DIRECTORY);
        let above = above.map(inside).filter(|directory| directory.is_dir());
        let user = user_directory();
        let configured = sources.files.iter().map(|file| &*file.base);
        let configured = configured.filter(|base| Some(base.join("scripts")) != user);
        let mut directories: Vec<_> = above.chain(configured.map(inside)).collect();
        directories.sort_by_key(|path| (Reverse(path.components().count()), path.clone()));
        directories.dedup();
        let nearest = here.unwrap_or(sources.directory()).join(PROJECT_DIRECTORY);
        directories.retain(|directory| {
            *directory == nearest || sources.is_named || !ceilings::is_foreign(directory)
        });
        directories.extend(user.clone());
        Self {
            directories,
            guarded: user.filter(|_| !sources.is_named),
        }
    }

    fn of(directories: Vec<PathBuf>) -> Self {
        Self {
            directories,
            guarded: None,
        }
    }

    fn review(&self, directory: &Path) -> Option<Review> {
        if self.guarded.as_ref()? == directory || !directory.is_dir() {
            return None;
        }
        let mut item = Item::of_scripts();
        item.is_pending = trust::SCRIPTS.refuses(!TrustStore::approvals_of(directory).cover(&item));
        let (path, items) = (directory.to_owned(), vec![item]);
        Some(Review { path, items })
    }

    /// A review of each project's directory of scripts.
    pub fn reviews(&self) -> Vec<Review> {
        let review = |directory: &PathBuf| self.review(directory);
        self.directories.iter().filter_map(review).collect()
    }

    fn is_trusted(&self, directory: &Path) -> bool {
        self.review(directory)
            .is_none_or(|review| review.pending().next().is_none())
    }

    /// The directories whose scripts may run without the user's having named them.
    pub fn trusted(&self) -> Self {
        let trusted = self.directories.iter().filter(|path| self.is_trusted(path));
        Self::of(trusted.cloned().collect())
    }

    fn is_users(&self, name: &str) -> bool {
        let user = self.guarded.as_ref();
        user.is_some_and(|user| find_in(user, stem(name).unwrap_or(name)).is_some())
    }

    /// Whether a script is passed over, since it has the name of one of the user's and no trust.
    pub fn hides_any(&self) -> bool {
        let hides = |directory: &Path| names_in(directory).any(|name| self.is_users(&name));
        let mut directories = self.directories.iter();
        directories.any(|directory| !self.is_trusted(directory) && hides(directory))
    }

    pub fn directories(&self) -> &[PathBuf] {
        &self.directories
    }

    /// The nearest script of this name, which may have its extension. The error says where none is.
    pub fn find(&self, name: &str) -> Result<PathBuf, Error> {
        check_name(name)?;
        let is_allowed = |directory: &&PathBuf| !self.is_users(name) || self.is_trusted(directory);
        let mut directories = self.directories.iter().filter(is_allowed);
        let found = directories.find_map(|directory| find_in(directory, name));
        let shown = |path: &PathBuf| path.display().to_string();
        let searched = || self.directories.iter().map(shown).collect();
        found.ok_or_else(|| Error::NoSuchScript(name.to_owned(), searched()))
    }

    /// Each name, in order, with the file that `find` gives for it.
    pub fn list(&self) -> BTreeMap<String, PathBuf> {
        let names = self.directories.iter().flat_map(|path| names_in(path));
        let named = names.filter_map(|name| Some((name.clone(), self.find(&name).ok()?)));
        named.collect()
    }

    /// Only the user's own directory, if it is one of these.
    pub fn of_user(&self) -> Option<Self> {
        let own = user_directory().filter(|directory| self.directories.contains(directory))?;
        Some(Self::of(vec![own]))
    }

    /// Writes a script, whole or not at all, in the nearest directory.
    pub fn save(&self, name: &str, source: &str, may_replace: bool) -> Result<PathBuf, Error> {
        check_name(name)?;
        if stem(name).unwrap_or(name).ends_with(".d") {
            let problem = "would be taken for a file of declarations";
            return Err(Fault::rejected(format!("`{name}`"), problem).into());
        }
        let directory = self.directories.first().ok_or(Fault::NoScriptDirectory)?;
        let existing = find_in(directory, name);
        if let Some(path) = existing.as_ref().filter(|_| !may_replace) {
            return Err(Conflict::ScriptExists(path.clone()).into());
        }
        let file = stem(name).map_or_else(|| format!("{name}.ts"), |_| name.to_owned());
        let path = existing.unwrap_or_else(|| directory.join(file));
        let written = fs::create_dir_all(directory).and_then(|()| write_private(&path, source));
        written.map_err(Error::io(&path))?;
        // A directory that holds only what mcpx wrote is trusted.
        if let Some(review) = self.review(directory)
            && names_in(directory).count() == 1
        {
            TrustStore::locate()?.approve(directory, &review.items)?;
        }
        Ok(path)
    }
}

pub fn read_file(path: &Path, limit: usize) -> Result<String, Error> {
    let text = File::open(path).and_then(|file| read(file, limit));
    text.map_err(Error::io(path))
}
