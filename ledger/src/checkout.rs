//! Quotes the workspace's source, for reports that show code beside a location.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use crate::files;
use crate::format::Location;

/// The files under a workspace's root. Outside a workspace it has none.
#[derive(Clone, Debug, Default)]
pub struct Checkout {
    root: Option<PathBuf>,
    files: RefCell<HashMap<String, Rc<[String]>>>,
}

impl Checkout {
    pub fn at(root: &Path) -> Self {
        Self {
            root: root.canonicalize().ok(),
            files: RefCell::default(),
        }
    }

    pub fn root(&self) -> Option<&Path> {
        self.root.as_deref()
    }

    /// A ledger may come from anywhere, so a path that leaves the root names nothing.
    fn lines(&self, file: &str) -> Rc<[String]> {
        let read = || {
            let root = self.root.as_ref()?;
            let path = root.join(file).canonicalize().ok();
            files::read_text(&path.filter(|it| it.starts_with(root) && it.is_file())?).ok()
        };
        let mut files = self.files.borrow_mut();
        let lines = files.entry(file.to_owned()).or_insert_with(|| {
            let text = read().unwrap_or_default();
            text.lines().map(|it| it.trim_end().to_owned()).collect()
        });
        Rc::clone(lines)
    }

    pub fn line(&self, at: &Location) -> Option<String> {
        self.lines(&at.file).get(index(at)?).cloned()
    }

    /// The statement or item that starts on this line, with at most `most` lines and no margin.
    pub fn block(&self, at: &Location, most: usize) -> Option<String> {
        let lines = self.lines(&at.file);
        let lines = lines.get(index(at)?..)?;
        let margin = indentation(lines.first()?);
        let mut block = Vec::new();
        for line in lines.iter().take(most) {
            if !line.is_empty() && indentation(line) < margin {
                break;
            }
            block.push(line.get(margin..).unwrap_or_default());
            if indentation(line) == margin && line.ends_with([';', '}', ',']) {
                break;
            }
        }
        Some(block.join("\n"))
    }

    /// The `///` comment directly above this line.
    pub fn doc_comment(&self, at: &Location) -> Option<String> {
        let lines = self.lines(&at.file);
        let above = lines.get(..index(at)?)?.iter().rev();
        let mut comment = Vec::from_iter(above.map_while(|it| it.trim().strip_prefix("///")));
        comment.reverse();
        Some(comment.join("\n"))
    }
}

fn index(at: &Location) -> Option<usize> {
    (at.line as usize).checked_sub(1)
}

fn indentation(line: &str) -> usize {
    line.len() - line.trim_start_matches([' ', '\t']).len()
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::{Checkout, Location};

    const TEXT: &str = "/// One\r\n/// two.\r\nfn a(\r\n) {\r\n    assert_eq!(\r\n        1,\r\n\r\n    );\r\n    \
                        last()\r\n}\r\nfn b() {}\r\n";

    #[test]
    fn a_block_ends_with_its_statement_and_nothing_outside_the_root_is_read() {
        let directory = tempfile::tempdir().unwrap();
        fs::create_dir(directory.path().join("root")).unwrap();
        for file in ["root/a.rs", "secret"] {
            fs::write(directory.path().join(file), TEXT).unwrap();
        }
        let checkout = Checkout::at(&directory.path().join("root"));
        let at = |file: &str, line| Location {
            file: file.into(),
            line,
        };
        let block = |line| checkout.block(&at("a.rs", line), 99).unwrap();
        assert_eq!(block(5), "assert_eq!(\n    1,\n\n);");
        assert_eq!(block(9), "last()");
        assert!(block(3).ends_with("last()\n}"));
        assert_eq!(checkout.doc_comment(&at("a.rs", 3)).unwrap(), " One\n two.");
        for missing in [at("../secret", 1), at("a.rs", 0), at("a.rs", 99)] {
            assert_eq!(checkout.line(&missing), None);
        }
    }
}
