//! The arguments that Cargo gives the compiler.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

pub(super) struct RustcArgs(pub(super) Vec<OsString>);

impl RustcArgs {
    /// The values of `--name VALUE` and of `--name=VALUE`.
    pub(super) fn values<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        let words = self.0.iter().map(|word| word.to_str().unwrap_or_default());
        let following = words.clone().skip(1).map(Some).chain([None]);
        words.zip(following).filter_map(move |(word, next)| {
            let rest = word.strip_prefix(name)?;
            rest.strip_prefix('=').or(next.filter(|_| rest.is_empty()))
        })
    }

    pub(super) fn value<'a>(&'a self, name: &'a str) -> Option<&'a str> {
        self.values(name).next()
    }

    /// The crate's root file.
    pub(super) fn source(&mut self) -> Option<&mut OsString> {
        let is_source = |word: &&mut OsString| {
            let path = Path::new(word);
            path.extension().is_some_and(|it| it == "rs") && path.is_file()
        };
        self.0.iter_mut().find(is_source)
    }

    /// Whether the crate is a library or a binary, as opposed to a test, a macro or a build script.
    pub(super) fn is_product(&self) -> bool {
        let name = self.value("--crate-name").unwrap_or_default();
        !name.starts_with("build_script_")
            && self
                .value("--crate-type")
                .is_some_and(|it| it != "proc-macro")
    }

    /// The start of the names of the crate's outputs.
    pub(super) fn stem(&self) -> String {
        let suffix = self
            .values("-C")
            .find_map(|it| it.strip_prefix("extra-filename="));
        let name = self.value("--crate-name").unwrap_or_default();
        format!("{name}{}", suffix.unwrap_or_default())
    }

    /// The file that tells Cargo when to compile the crate again.
    pub(super) fn dep_info(&self) -> Option<PathBuf> {
        Some(Path::new(self.value("--out-dir")?).join(self.stem() + ".d"))
    }

    pub(super) fn add(&mut self, name: &str, key: &str, path: &Path) {
        let mut value = OsString::from(format!("{key}="));
        value.push(path);
        self.0.extend([name.into(), value]);
    }
}
