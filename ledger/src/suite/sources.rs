//! Finds where each test is written, since nextest knows only its module path.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::Build;
use crate::files;
use crate::format::{Location, TestId, TestSource};

/// A source file that holds tests or their modules.
struct File {
    text: String,
    digest: String,
}

impl Build<'_> {
    pub(super) fn test_sources(&self) -> BTreeMap<TestId, TestSource> {
        let mut sources = BTreeMap::new();
        let mut files: HashMap<PathBuf, File> = HashMap::new();
        for (binary_id, suite) in &self.listing.rust_suites {
            let binary = &suite.binary;
            let target = (&*binary.binary_name, binary.kind.as_str());
            let Some((package, root)) = self.workspace.crate_root(&binary.package_id, target)
            else {
                continue;
            };
            for name in suite.test_cases.keys().map(ToString::to_string) {
                let mut read = |path: &Path| {
                    let file = files.entry(path.to_owned());
                    let file = file.or_insert_with(|| File::read(path, package));
                    (file.text.clone(), file.digest.clone())
                };
                let (path, inside) = file_of(root, &name, &mut |path| read(path).0);
                let (text, digest) = read(&path);
                let file = path.strip_prefix(&self.workspace.root).unwrap_or(&path);
                let location = Location {
                    file: file.to_string_lossy().into_owned(),
                    line: line_of(&text, &inside),
                };
                sources.insert(
                    format!("{binary_id} {name}"),
                    TestSource { location, digest },
                );
            }
        }
        sources
    }
}

impl File {
    /// The digest takes in the data that the file includes, or names under `tests/`, as for trycmd.
    fn read(path: &Path, package: &Path) -> Self {
        let text = files::read_text(path).unwrap_or_default();
        let mut hasher = DefaultHasher::new();
        text.lines().for_each(|line| line.hash(&mut hasher));
        let quoted = text.split("\"tests/").skip(1);
        let named = quoted.filter_map(|rest| match rest.split('"').next()? {
            glob if glob.contains(['*', '{']) => glob
                .split(['*', '{'])
                .next()?
                .rsplit_once('/')
                .map(|it| it.0),
            name => Some(name),
        });
        let named = named.filter(|name| !name.is_empty() && !name.contains(".."));
        let macros = ["include_str!(", "include_bytes!(", "include!("].into_iter();
        let included = macros
            .flat_map(|it| text.split(it).skip(1))
            .filter_map(|rest| {
                let name = rest.trim_start().strip_prefix('"')?.split('"').next()?;
                Some(path.with_file_name(name)).filter(|it| it.is_file())
            });
        for data in named
            .map(|name| package.join("tests").join(name))
            .chain(included)
        {
            let walk = WalkDir::new(data).sort_by_file_name();
            let walk = walk
                .into_iter()
                .filter_entry(|it| it.file_name() != "target");
            for found in walk.flatten().filter(|it| it.file_type().is_file()) {
                (found.file_name(), fs::read(found.path()).ok()).hash(&mut hasher);
            }
        }
        let digest = format!("{:016x}", hasher.finish());
        Self { text, digest }
    }
}

/// Follows a test's module path from its crate's root. Gives the last file, and the names in it.
fn file_of<'a>(
    root: &Path,
    test: &'a str,
    read: &mut dyn FnMut(&Path) -> String,
) -> (PathBuf, Vec<&'a str>) {
    let names = Vec::from_iter(test.split("::").map(|it| it.trim_start_matches("r#")));
    let (mut file, mut directory, mut used) = (root.to_owned(), root.with_file_name(""), 0);
    for (index, name) in names[..names.len() - 1].iter().enumerate() {
        let given = path_attribute(&read(&file), name).map(|path| file.with_file_name(path));
        let usual = [
            directory.join(format!("{name}.rs")),
            directory.join(name).join("mod.rs"),
        ];
        directory = given
            .as_ref()
            .map_or(directory.join(name), |it| it.with_file_name(""));
        if let Some(found) = given.into_iter().chain(usual).find(|it| it.is_file()) {
            (file, used) = (found, index + 1);
        }
    }
    (file, names[used..].to_vec())
}

/// The value of a `#[path = "…"]` that stands just before `mod name;`.
fn path_attribute(text: &str, name: &str) -> Option<String> {
    let (before, _) = text.split_once(&format!("mod {name};"))?;
    let item = before.rsplit([';', '}']).next()?;
    let (_, attribute) = item.split_once("#[path")?;
    attribute.split('"').nth(1).map(str::to_owned)
}

/// Each name is looked for after the one before. A macro's test has no `fn`, so a bare word serves.
fn line_of(text: &str, names: &[&str]) -> u32 {
    let is_in_word = |c: char| c.is_alphanumeric() || c == '_';
    let mut position = 0;
    for (index, name) in names.iter().enumerate() {
        let find = |keyword: &str| {
            let (rest, wanted) = (&text[position..], format!("{keyword}{name}"));
            let mut starts = rest.match_indices(&wanted).map(|(start, _)| start);
            starts.find(|start| {
                !rest[..*start].ends_with(is_in_word)
                    && !rest[start + wanted.len()..].starts_with(is_in_word)
            })
        };
        let keywords = match index + 1 == names.len() {
            true => &["fn ", ""][..],
            false => &["mod ", "fn ", ""],
        };
        position += keywords.iter().find_map(|it| find(it)).unwrap_or(0);
    }
    // The name may stand below the macro that makes the test.
    let before = text[..position].trim_end();
    let position = if before.ends_with("!(") {
        before.len()
    } else {
        position
    };
    1 + text[..position].matches('\n').count() as u32
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::{File, file_of, line_of};

    #[test]
    fn a_test_is_found_in_files_inline_modules_and_macros() {
        let directory = tempfile::tempdir().unwrap();
        let inner = "fn same_too() {}\nmod a {\n fn same() {}\n}\nmod b {\n fn same() {}\n}\n\
                     each!(\n    made, || 1);\n";
        fs::create_dir_all(directory.path().join("x/y")).unwrap();
        for (file, text) in [
            (
                "main.rs",
                "mod x;\n#[path = \"odd.rs\"]\nmod moved;\nfn top() {}",
            ),
            ("x.rs", "mod y;"),
            ("x/y/mod.rs", inner),
            ("odd.rs", "\nfn t() {}"),
        ] {
            fs::write(directory.path().join(file), text).unwrap();
        }
        for (test, file, line) in [
            ("top", "main.rs", 4),
            ("moved::t", "odd.rs", 2),
            ("x::y::b::same", "x/y/mod.rs", 6),
            ("x::y::made::case_1", "x/y/mod.rs", 8),
        ] {
            let mut read = |path: &std::path::Path| fs::read_to_string(path).unwrap();
            let (path, names) = file_of(&directory.path().join("main.rs"), test, &mut read);
            assert_eq!(path, directory.path().join(file));
            assert_eq!(line_of(&read(&path), &names), line, "{test}");
        }
    }

    #[test]
    fn the_digest_follows_the_data_that_a_file_names_and_not_its_line_endings() {
        let package = tempfile::tempdir().unwrap();
        fs::create_dir_all(package.path().join("tests/cmd")).unwrap();
        let digest_after = |file: &str, text: &str| {
            fs::write(package.path().join(file), text).unwrap();
            File::read(&package.path().join("t.rs"), package.path()).digest
        };
        let first = digest_after("t.rs", "case(\"tests/cmd/*.toml\")\n");
        assert_eq!(
            digest_after("t.rs", "case(\"tests/cmd/*.toml\")\r\n"),
            first
        );
        assert_eq!(digest_after("tests/other.toml", ""), first);
        assert_ne!(digest_after("tests/cmd/a.toml", ""), first);
        digest_after("t.rs", "include_str!(\n\"a.txt\")");
        assert_ne!(digest_after("a.txt", "1"), digest_after("a.txt", "2"));
    }

    #[test]
    fn any_text_gives_one_of_its_lines() {
        mcpx_fuzz::bytes(&["mod a { fn b() {} }\n#[path = \"é\"] mod a;"], |bytes| {
            let text = String::from_utf8_lossy(bytes);
            assert!(line_of(&text, &["a", "b"]) as usize <= text.split('\n').count());
            assert!(super::path_attribute(&text, "a").is_none_or(|it| text.contains(&it)));
        });
    }
}
