//! Edits to a library's source, each anchored on text that all its supported versions hold.

use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use walkdir::WalkDir;

/// One change to a file under `src`. It fails if the file lacks its anchor.
#[derive(Hash)]
pub(super) enum Edit {
    /// File, anchor, and what replaces each occurrence.
    Replace(&'static str, &'static str, &'static str),
    /// File, the start of a function's signature, and statements for the start of each such body.
    Enter(&'static str, &'static str, &'static str),
    /// File, anchor, and items for the end of the file.
    Append(&'static str, &'static str, &'static str),
    /// The first of these that applies.
    OneOf(&'static [Edit]),
    /// An edit that the hook works without.
    Optional(&'static Edit),
}

impl Edit {
    /// The error says what is missing.
    pub(super) fn apply(&self, src: &Path) -> Result<(), String> {
        let (file, anchor) = match self {
            Self::Replace(file, anchor, _)
            | Self::Enter(file, anchor, _)
            | Self::Append(file, anchor, _) => (*file, *anchor),
            Self::OneOf(edits) => {
                let first = Err(String::new());
                return (edits.iter()).fold(first, |so_far, it| so_far.or_else(|_| it.apply(src)));
            }
            Self::Optional(edit) => return edit.apply(src).or(Ok(())),
        };
        let path = src.join(file);
        let text = fs::read_to_string(&path).map_err(|_| format!("it has no src/{file}"))?;
        let edited = self.rewrite(&text.replace("\r\n", "\n"));
        let edited = edited.ok_or_else(|| format!("its src/{file} has no `{anchor}`"))?;
        write_aged(&path, edited.as_bytes()).map_err(|error| error.to_string())
    }

    fn rewrite(&self, text: &str) -> Option<String> {
        match *self {
            Self::Replace(_, anchor, new) => {
                text.contains(anchor).then(|| text.replace(anchor, new))
            }
            Self::Append(_, anchor, items) => {
                text.contains(anchor).then(|| format!("{text}\n{items}\n"))
            }
            Self::Enter(_, anchor, statements) => {
                let mut parts = text.split(anchor);
                let mut out = parts.next()?.to_owned();
                for part in parts {
                    let (signature, body) = part.split_once("{\n")?;
                    out += &format!("{anchor}{signature}{{ {statements}\n{body}");
                }
                text.contains(anchor).then_some(out)
            }
            Self::OneOf(_) | Self::Optional(_) => None,
        }
    }
}

/// Cargo would take a source that was written during a build for a change since that build.
pub(super) fn write_aged(path: &Path, bytes: &[u8]) -> io::Result<()> {
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    fs::write(path, bytes)?;
    File::open(path)?.set_modified(UNIX_EPOCH + Duration::from_secs(1))
}

/// Copies a package, since its source includes files from outside `src`.
pub(super) fn copy_package(from: &Path, to: &Path) -> io::Result<()> {
    let walk = WalkDir::new(from).follow_links(true).into_iter();
    for found in walk.filter_entry(|it| it.file_name() != "target" && it.file_name() != ".git") {
        let found = found?;
        if let (true, Ok(relative)) = (found.path().is_file(), found.path().strip_prefix(from)) {
            write_aged(&to.join(relative), &fs::read(found.path())?)?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::Edit;

    #[test]
    fn an_edit_changes_each_place_or_fails() {
        let text = "fn a(\n    x: u8,\n) {\n    1\n}\nfn a() {\n}\n";
        assert_eq!(
            Edit::Enter("", "fn a(", "b();").rewrite(text).unwrap(),
            "fn a(\n    x: u8,\n) { b();\n    1\n}\nfn a() { b();\n}\n"
        );
        for edit in [Edit::Enter, Edit::Replace, Edit::Append] {
            assert_eq!(edit("", "fn c(", "b();").rewrite(text), None);
        }
    }
}
