//! Reads any number of files into one body of evidence.

use std::io::{self, Write};
use std::path::Path;

use super::lines::{Header, Reader};
use super::{BareLines, Ledger};
use crate::error::{Error, Result};
use crate::files;

const DO_NOT_MIX: &str = "bare lines and recorded ledgers do not mix";

#[derive(Debug)]
pub enum Evidence {
    Recorded(Ledger),
    Bare(BareLines),
}

#[derive(Debug)]
pub struct Loaded {
    pub evidence: Evidence,
    /// What makes the files incomplete. Reading goes on past these, since a worse fault may follow.
    pub flaws: Vec<String>,
}

pub fn load(paths: &[impl AsRef<Path>]) -> Result<Loaded> {
    let mut bare = BareLines::default();
    let mut whole: Option<(&Path, Ledger)> = None;
    let mut truncated = Vec::new();
    let mut empty = Vec::new();
    let mut flaws = Vec::new();
    for path in paths.iter().map(AsRef::as_ref) {
        tracing::debug!(?path, "loading");
        match read_file(path, &mut bare)? {
            Contents::Nothing => empty.push(path),
            Contents::Bare => {}
            Contents::Recorded(reader) => match (reader.finish(), &mut whole) {
                ((ledger, false), _) => {
                    flaws.push(format!("{} is truncated", path.display()));
                    truncated.push(ledger);
                }
                ((ledger, true), None) => whole = Some((path, ledger)),
                ((ledger, true), Some((first, merged))) => {
                    flaws.extend(merged.conflict_with(&ledger).map(|conflict| {
                        let (path, first) = (path.display(), first.display());
                        format!("{path} does not belong with {first}: {conflict}")
                    }));
                    merged.absorb(ledger);
                }
            },
        }
        if !bare.is_empty() && (whole.is_some() || !truncated.is_empty()) {
            return Err(Error::Usage(format!("{}: {DO_NOT_MIX}", path.display())));
        }
    }

    let ledgers = whole.map(|(_, ledger)| ledger).into_iter().chain(truncated);
    let merged = ledgers.reduce(|mut merged, ledger| {
        merged.absorb(ledger);
        merged
    });
    // A bare shard with no tests is an empty file. A recorded one never is.
    if bare.is_empty() {
        let describe = |path: &&Path| format!("{} is empty: no evidence at all", path.display());
        flaws.extend(empty.iter().map(describe));
    }
    bare.finish();
    let evidence = merged.map_or(Evidence::Bare(bare), Evidence::Recorded);
    Ok(Loaded { evidence, flaws })
}

enum Contents {
    Nothing,
    Bare,
    Recorded(Box<Reader>),
}

fn read_file(path: &Path, bare: &mut BareLines) -> Result<Contents> {
    let mut contents = Contents::Nothing;
    files::for_each_line(path, |text| {
        if let Contents::Nothing = contents {
            if let Some(header) = Header::parse(text)? {
                contents = Contents::Recorded(Box::new(Reader::new(header)));
                return Ok(());
            }
            contents = Contents::Bare;
        }
        match &mut contents {
            Contents::Recorded(reader) => reader.read(text),
            _ => bare.read(text).map_err(|cause| match Header::parse(text) {
                Ok(Some(_)) => DO_NOT_MIX.to_owned(),
                _ => cause,
            }),
        }
    })?;
    Ok(contents)
}

impl Loaded {
    /// Refuses files that are truncated, or at odds with each other.
    pub fn sound(self) -> Result<Self> {
        if self.flaws.is_empty() {
            Ok(self)
        } else {
            Err(Error::Incomplete(self.flaws.join("; ")))
        }
    }

    /// For commands that need more than bare lines hold.
    pub fn recorded(&self) -> Result<&Ledger> {
        match &self.evidence {
            Evidence::Recorded(ledger) => Ok(ledger),
            Evidence::Bare(lines) if lines.is_empty() => {
                Err(Error::Incomplete(self.flaws.join("; ")))
            }
            Evidence::Bare(_) => Err(Error::Usage(
                "bare lines have no registry and no proofs: only `merge` and \
                 `check --level reached --registry FILE` take them"
                    .into(),
            )),
        }
    }
}

impl Evidence {
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        match self {
            Self::Recorded(ledger) => ledger.write(out),
            Self::Bare(lines) => lines.write(out),
        }
    }
}
