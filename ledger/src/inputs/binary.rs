//! Reads what the hooks have left in an executable. The linker has dropped it for dead code.

use std::fs;
use std::path::Path;

use memchr::{memchr, memmem};

use crate::error::{AtPath, Result};
use crate::format::Location;

const DESCRIPTION: &str = "\u{1}ledger-type\u{1f}";
const HOLDS: &str = "coverage_ledger_runtime::hooks::inputs::Holds<";
const READS: &str = "coverage_ledger_runtime::hooks::inputs::Reads<";

pub(super) struct Binary(Vec<u8>);

/// A type that derives `Deserialize`.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Description {
    pub(super) key: u64,
    pub(super) ident: String,
    /// Its optional fields and its unit variants.
    pub(super) members: Vec<Member>,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Member {
    /// What follows the type's name in an id: `.key`, `::Variant.key` or `=word`.
    pub(super) name: String,
    pub(super) ident: String,
    pub(super) location: Location,
    pub(super) docs: String,
}

/// One instance of a type, as `type_name` spells it.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Instance {
    pub(super) key: u64,
    pub(super) name: String,
    /// The types of its fields.
    pub(super) held: String,
}

impl Binary {
    pub(super) fn read(path: &Path) -> Result<Self> {
        fs::read(path).map(Self).at(path)
    }

    pub(super) fn holds(&self, text: &str) -> bool {
        memmem::find(&self.0, text.as_bytes()).is_some()
    }

    fn after(&self, marker: &'static str) -> impl Iterator<Item = &[u8]> {
        memmem::find_iter(&self.0, marker).map(|start| &self.0[start + marker.len()..])
    }

    pub(super) fn descriptions(&self) -> impl Iterator<Item = Description> {
        self.after(DESCRIPTION).filter_map(|rest| {
            let mut rows = str::from_utf8(&rest[..memchr(0x1d, rest)?])
                .ok()?
                .split('\u{1e}');
            let (key, ident) = rows.next()?.split_once('\u{1f}')?;
            Some(Description {
                key: key.parse().ok()?,
                ident: ident.to_owned(),
                members: rows.map(member).collect::<Option<_>>()?,
            })
        })
    }

    pub(super) fn instances(&self) -> impl Iterator<Item = Instance> {
        self.after(HOLDS).filter_map(|rest| {
            let (key, tuple) = until(rest, b'>')?.split_once(", (")?;
            let name = until(tuple.as_bytes(), b',')?;
            Some(Instance {
                key: key.parse().ok()?,
                name: name.to_owned(),
                held: tuple[name.len()..].to_owned(),
            })
        })
    }

    /// The extractors of axum that the program uses, such as `Json<app::Note>`.
    pub(super) fn extractors(&self) -> impl Iterator<Item = &str> {
        self.after(READS).filter_map(|rest| until(rest, b'>'))
    }
}

fn member(row: &str) -> Option<Member> {
    let mut cells = row.splitn(5, '\u{1f}');
    Some(Member {
        name: cells.next()?.to_owned(),
        ident: cells.next()?.to_owned(),
        location: Location {
            file: cells.next()?.to_owned(),
            line: cells.next()?.parse().ok()?,
        },
        docs: cells.next()?.to_owned(),
    })
}

/// The text before the first `end` that is outside all angle brackets.
fn until(bytes: &[u8], end: u8) -> Option<&str> {
    let mut depth = 0_usize;
    for (index, byte) in bytes.iter().copied().enumerate() {
        match byte {
            b'>' if bytes[..index].ends_with(b"-") => {}
            _ if byte == end && depth == 0 => return str::from_utf8(&bytes[..index]).ok(),
            b'<' => depth += 1,
            b'>' => depth = depth.checked_sub(1)?,
            ..b' ' => return None,
            _ => {}
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::{Binary, DESCRIPTION, HOLDS, READS};

    fn sample() -> String {
        format!(
            "\0{DESCRIPTION}7\u{1f}Page\u{1e}.size\u{1f}size\u{1f}src/a.rs\u{1f}3\u{1f} Rows.\n\u{1d}\
             {HOLDS}7, (a::Page<a::B, u8>, fn() -> u8, a::B)>{READS}Json<a::B>>x{HOLDS}\0"
        )
    }

    #[test]
    fn types_are_found_among_other_bytes() {
        let binary = Binary(sample().into());
        let described = Vec::from_iter(binary.descriptions());
        assert_eq!((described[0].key, &*described[0].ident), (7, "Page"));
        assert_eq!(described[0].members[0].location.to_string(), "src/a.rs:3");
        let instances = Vec::from_iter(binary.instances().map(|it| (it.name, it.held)));
        let expected = ("a::Page<a::B, u8>".into(), ", fn() -> u8, a::B)".into());
        assert_eq!(instances, [expected]);
        assert_eq!(Vec::from_iter(binary.extractors()), ["Json<a::B>"]);
    }

    #[test]
    fn any_bytes_give_only_what_they_hold() {
        mcpx_fuzz::bytes(&[&sample()], |bytes| {
            let binary = Binary(bytes.to_vec());
            assert!(binary.descriptions().all(|it| binary.holds(&it.ident)));
            assert!(binary.instances().all(|it| binary.holds(&it.name)));
            assert!(binary.extractors().all(|it| binary.holds(it)));
        });
    }
}
