//! What the workspace's source says that no hook can: variables' names, defaults in code, and the
//! rows of tables.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use walkdir::{DirEntry, WalkDir};

use crate::files;
use crate::format::Location;

/// A longer file is generated, and holds no table that a person would look for.
const MAX_TABLE_BYTES: usize = 256 << 10;

#[derive(Default)]
pub(super) struct Source {
    /// Each read of a variable by a literal name, or by a constant that holds one.
    pub(super) variables: Vec<(String, Location)>,
    /// Each `Type::Variant` that a function gives which has "default" in its name, and no `self`.
    defaults: BTreeSet<(String, String)>,
    /// Where each quoted text stands, outside tests.
    quoted: HashMap<String, Vec<Location>>,
    reads_of_constants: Vec<(String, Location)>,
    /// The values of the constants of one name, each with its file.
    constants: BTreeMap<String, Vec<(String, String)>>,
}

/// What surrounds some tokens.
#[derive(Clone, Copy)]
struct Scope<'a> {
    file: &'a str,
    self_type: &'a str,
    is_default: bool,
}

impl Source {
    /// A file that is no Rust, or that cannot be read, is in no binary either.
    pub(super) fn scan(root: &Path) -> Self {
        let is_source = |found: &DirEntry| {
            let name = found.file_name().to_string_lossy();
            let is_foreign = name.starts_with('.') || name == "node_modules" || is_cargos(found);
            found.depth() == 0 || !is_foreign
        };
        let walk = WalkDir::new(root).sort_by_file_name().into_iter();
        let mut source = Self::default();
        for found in walk.filter_entry(is_source).flatten() {
            let file = found.path().strip_prefix(root).ok().and_then(Path::to_str);
            if let Some(file) = file.filter(|it| it.ends_with(".rs")) {
                source.add(file, &files::read_text(found.path()).unwrap_or_default());
            }
        }
        source.resolve_constants();
        source
    }

    pub(super) fn is_default(&self, owner: &str, variant: &str) -> bool {
        self.defaults
            .contains(&(owner.to_owned(), variant.to_owned()))
    }

    /// The places where `name` is a string literal.
    pub(super) fn places_of(&self, name: &str) -> &[Location] {
        self.quoted.get(name).map_or(&[], Vec::as_slice)
    }

    fn note_quoted(&mut self, file: &str, text: &str) {
        let code = text
            .split("#[cfg(test)]\nmod tests {")
            .next()
            .unwrap_or_default();
        for (line, text) in (1..).zip(code.lines()) {
            for quoted in text.split('"').skip(1).step_by(2) {
                let file = file.to_owned();
                let places = self.quoted.entry(quoted.to_owned()).or_default();
                places.push(Location { file, line });
            }
        }
    }

    fn add(&mut self, file: &str, text: &str) {
        // Cargo takes these folders beside a manifest for no part of the program.
        let mut folders = file.split('/').take_while(|part| *part != "src");
        let is_test = folders.any(|part| matches!(part, "tests" | "benches" | "examples"));
        if is_test {
            return;
        }
        if text.len() <= MAX_TABLE_BYTES {
            self.note_quoted(file, text);
        }
        // Generated tables run to many megabytes, and have none of these.
        if ["var(", "var_os(", "fn default", "_default(", "str ="]
            .iter()
            .any(|it| text.contains(it))
        {
            let scope = Scope {
                file,
                self_type: "",
                is_default: false,
            };
            self.visit(text.parse().unwrap_or_default(), scope);
            proc_macro2::extra::invalidate_current_thread_spans();
        }
    }

    fn visit(&mut self, tokens: TokenStream, scope: Scope<'_>) {
        let tokens = Vec::from_iter(tokens);
        let ends_item = |token: &TokenTree| match token {
            TokenTree::Group(group) => group.delimiter() == Delimiter::Brace,
            other => word(other) == ";",
        };
        for item in tokens.split_inclusive(ends_item) {
            if !item.iter().any(is_foreign_cfg) {
                self.visit_item(item, scope);
            }
        }
    }

    /// `item` ends with a semicolon or a block.
    fn visit_item(&mut self, item: &[TokenTree], scope: Scope<'_>) {
        let owned = Vec::from_iter(item.iter().map(word));
        let words = Vec::from_iter(owned.iter().map(String::as_str));
        let mut inner = scope;
        for (index, token) in item.iter().enumerate() {
            match (&words[..index], &words[index..]) {
                (_, ["fn", name, ..]) => {
                    inner.is_default =
                        name.contains("default") && item[index..].iter().any(takes_no_self);
                }
                (_, ["for", name, ..]) if words.contains(&"impl") => inner.self_type = name,
                (_, ["impl", name, ..]) => inner.self_type = name,
                // A pattern or a comparison gives nothing.
                (_, [_, ":", ":", _, "=" | "|" | "!", ..])
                | ([.., "|"] | [.., "=" | "!", "="], [_, ":", ":", ..]) => {}
                (_, [owner, ":", ":", variant, ..]) if scope.is_default => {
                    let owner = if *owner == "Self" {
                        scope.self_type
                    } else {
                        owner
                    };
                    self.defaults
                        .insert((owner.to_owned(), (*variant).to_owned()));
                }
                (_, ["const" | "static", name, ":", .., "str", "=", text, ";"]) => {
                    let values = self.constants.entry((*name).to_owned()).or_default();
                    values.extend(unquoted(text).map(|it| (scope.file.to_owned(), it)));
                }
                ([.., "." | "fn", "var" | "var_os"], _) => {}
                ([.., before, ":", ":", "var" | "var_os"], _) if *before != "env" => {}
                // Like a required positional, it cannot be absent: that would only be a crash.
                ([.., "var" | "var_os"], [_, ".", "unwrap" | "expect", ..]) => {}
                ([.., "var" | "var_os"], _) => self.note_read(token, scope.file),
                _ => {}
            }
            if let TokenTree::Group(group) = token {
                self.visit(group.stream(), inner);
            }
        }
    }

    fn note_read(&mut self, arguments: &TokenTree, file: &str) {
        let TokenTree::Group(group) = arguments else {
            return;
        };
        let location = Location {
            file: file.to_owned(),
            line: group.span().start().line as u32,
        };
        let mut words = Vec::from_iter(group.stream().into_iter().map(|it| word(&it)));
        words.retain(|word| word != ",");
        match &words[..] {
            [only] if only.starts_with('"') => {
                self.variables
                    .extend(unquoted(only).map(|name| (name, location)));
            }
            [name] => self.reads_of_constants.push((name.clone(), location)),
            [.., colon, name] if colon == ":" => {
                self.reads_of_constants.push((name.clone(), location));
            }
            _ => {}
        }
    }

    /// A constant is any of that name in the same file, or else the only one elsewhere.
    fn resolve_constants(&mut self) {
        for (constant, location) in self.reads_of_constants.drain(..) {
            let all = self.constants.get(&constant).map_or(&[][..], Vec::as_slice);
            let meant = all
                .iter()
                .filter(|(file, _)| all.len() == 1 || *file == location.file);
            self.variables
                .extend(meant.map(|(_, name)| (name.clone(), location.clone())));
        }
    }
}

/// Whether Cargo made this directory: for its outputs, or for a vendored crate.
fn is_cargos(found: &DirEntry) -> bool {
    let signs = ["CACHEDIR.TAG", ".cargo-checksum.json", "ledger-build"];
    found.file_type().is_dir() && signs.iter().any(|it| found.path().join(it).exists())
}

/// Whether these are a function's arguments, and hold no `self`.
fn takes_no_self(token: &TokenTree) -> bool {
    let TokenTree::Group(group) = token else {
        return false;
    };
    let mut words = group.stream().into_iter().map(|it| word(&it));
    group.delimiter() == Delimiter::Parenthesis && words.all(|it| it != "self")
}

/// Empty for a group.
fn word(token: &TokenTree) -> String {
    match token {
        TokenTree::Group(_) => String::new(),
        other => other.to_string(),
    }
}

fn unquoted(literal: &str) -> Option<String> {
    let text = literal.strip_prefix('"')?.strip_suffix('"')?;
    (!text.is_empty() && !text.contains('\\')).then(|| text.to_owned())
}

/// Whether this is an attribute that keeps its item out of every subject.
fn is_foreign_cfg(token: &TokenTree) -> bool {
    let TokenTree::Group(group) = token else {
        return false;
    };
    let is_cfg = (group.stream().into_iter().next()).is_some_and(|it| word(&it) == "cfg");
    let condition = || group.to_string().replace([' ', '[', ']'], "");
    let foreign = [
        "cfg(test)",
        "cfg(windows)",
        "cfg(target_os=\"windows\")",
        "cfg(not(unix))",
    ];
    is_cfg && foreign.contains(&&*condition())
}

#[cfg(test)]
mod tests {
    use super::Source;

    const TEXT: &str = r#"
        const NAME: &'static str = "BY_CONSTANT";
        fn main() {
            // env::var("IN_A_COMMENT")
            println!("{:?}", std::env::var("PLAIN").or(var_os(crate::NAME)));
            let _ = (dotenv::var("OTHER"), config.var("METHOD"), env::var(name));
            env::var("REQUIRED").expect("it is set");
            #[cfg(windows)]
            let _ = env::var("APPDATA");
            Level::Debug
        }
        impl Default for Level { fn default() -> Self { Self::Info } }
        fn default_mode() -> Mode { Mode::Fast }
        impl Level { fn default_port(&self) -> Self { Self::Debug } }
        fn default_for(it: Level) -> bool { it == Level::Debug || matches!(it, Level::Debug | A::B) }
        #[cfg(test)]
        mod tests { fn a() { env::var("IN_A_TEST"); } }"#;

    #[test]
    fn code_goes_on_after_tests_that_are_in_a_file_of_their_own() {
        let mut source = Source::default();
        let text = "#[cfg(test)]\nmod tests;\nfn a() { env::var(\"LATER\"); }";
        source.add("a.rs", text);
        source.resolve_constants();
        assert_eq!(source.places_of("LATER")[0].line, 3);
        assert!(source.variables.iter().any(|(name, _)| name == "LATER"));
    }

    #[test]
    fn reads_and_defaults_are_found_in_code_alone() {
        let mut source = Source::default();
        source.add("a.rs", TEXT);
        source.resolve_constants();
        let found = source
            .variables
            .iter()
            .map(|(name, at)| format!("{name} {at}"));
        assert_eq!(
            Vec::from_iter(found),
            ["PLAIN a.rs:5", "BY_CONSTANT a.rs:5"]
        );
        assert!(source.is_default("Level", "Info") && source.is_default("Mode", "Fast"));
        assert!(!source.is_default("Level", "Debug"));
    }

    #[test]
    fn any_text_gives_only_names_that_it_holds() {
        mcpx_fuzz::bytes(&[TEXT], |bytes| {
            let (mut source, text) = (Source::default(), String::from_utf8_lossy(bytes));
            source.add("a.rs", &text);
            assert!(source.variables.iter().all(|(name, _)| text.contains(name)));
        });
    }
}
