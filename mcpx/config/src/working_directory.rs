//! Where a program of the user's own config runs, if its entry has no `cwd`.
//!
//! The config's directory holds keys, so it is never the answer. Whether a program runs in the
//! caller's project follows from its entry alone: a project's files must not be able to draw it in.

use std::path::{Component, Path, PathBuf};

use serde_json::Value;

use crate::fault::Fault;
use crate::launch::Program;
use crate::server::Server;
use crate::state::StateDir;
use crate::variables::WORKSPACE;

/// What mcpx itself keeps beside the user's config, and so what no argument means.
const OWN_NAMES: [&str; 3] = ["config.json", "env", "scripts"];
/// The last words of the options and variables that take a path.
const PATH_WORDS: [&str; 9] = [
    "config",
    "db",
    "dir",
    "directory",
    "file",
    "folder",
    "path",
    "repository",
    "root",
];
const DATA_EXTENSIONS: [&str; 9] = [
    "csv", "db", "duckdb", "json", "md", "sqlite", "txt", "yaml", "yml",
];

/// The project, or else an empty directory of the server's own.
pub(crate) fn choose(project: Option<PathBuf>, server: &Server) -> Result<PathBuf, Fault> {
    let own = || Ok(StateDir::find()?.work().join(&server.namespace));
    project.map_or_else(own, Ok)
}

/// Makes each argument absolute that names a file beside the config, such as the server's script.
pub(crate) fn anchor(args: &mut [String], base: &Path) {
    for arg in args {
        let (option, value) = split_option(arg);
        let mut parts = Path::new(value).components();
        let first = parts.find(|part| *part != Component::CurDir);
        let is_own = |name| OWN_NAMES.iter().any(|own| name == *own);
        let is_named = matches!(first, Some(Component::Normal(name)) if !is_own(name));
        let whole: PathBuf = base.join(value).components().collect();
        if is_named && looks_relative(value) && whole.exists() {
            *arg = format!("{option}{}", whole.display());
        }
    }
}

/// Whether it is given a relative path, or the caller's project by name.
pub(crate) fn depends_on_directory(program: &Program, definition: &Value) -> bool {
    let args = &program.args;
    let option_before = |index: usize| args[..index].last().filter(|it| it.starts_with("--"));
    let is_path = |(index, arg): (usize, &String)| match split_option(arg) {
        ("", word) if is_data_file(word) => true,
        ("", word) => option_before(index).is_some_and(|option| takes_path(option, word)),
        (option, value) => takes_path(option, value),
    };
    let values = program.env.iter().map(|(_, value)| value);
    let texts = args.iter().chain(values);
    let mut words = texts.flat_map(|text| text.split([' ', '=']));
    let mut variables = program.env.iter();
    args.iter().enumerate().any(is_path)
        || variables.any(|(name, value)| takes_path(name, value) && looks_relative(value))
        || words.any(starts_with_dots)
        || definition.to_string().contains(&format!("${{{WORKSPACE}"))
}

/// Whether the option or variable is named for a path, and is given a relative one.
fn takes_path(name: &str, value: &str) -> bool {
    let name = name.trim_end_matches('=').to_ascii_lowercase();
    let last = name.rsplit(['-', '_']).next().unwrap_or_default();
    PATH_WORDS.contains(&last) && name != "path" && is_plain(value) && !value.is_empty()
}

fn is_data_file(word: &str) -> bool {
    let extension = word.rsplit_once('.').map_or("", |(_, last)| last);
    is_plain(word) && DATA_EXTENSIONS.contains(&extension)
}

/// Whether it can be a relative path: no option, URL or package's name with a scope.
fn is_plain(word: &str) -> bool {
    !word.starts_with(['/', '-', '~']) && !word.contains([':', '@', ' ', '=', '{'])
}

/// Splits an argument after `--option=`. The first part is empty if it has none.
fn split_option(arg: &str) -> (&str, &str) {
    let start = arg.find('=').filter(|_| arg.starts_with('-'));
    arg.split_at(start.map_or(0, |at| at + 1))
}

fn starts_with_dots(word: &str) -> bool {
    matches!(word.split('/').next(), Some("." | ".."))
}

/// Whether a word looks like a relative path, as `.`, `src/main` and `notes.db` do.
fn looks_relative(word: &str) -> bool {
    let extension = word.rsplit_once('.').map_or("", |(_, last)| last);
    let has_extension = extension.starts_with(|first: char| first.is_ascii_alphabetic());
    starts_with_dots(word) || (is_plain(word) && (word.contains('/') || has_extension))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_relative_path_makes_a_program_depend_on_its_directory() {
        let depends = |line: &str| {
            let program = Program {
                path: "x".into(),
                args: line.split('|').map(str::to_owned).collect(),
                env: Vec::new(),
                cwd: PathBuf::new(),
            };
            depends_on_directory(&program, &Value::Null)
        };
        for line in [
            ".",
            "--repository|..",
            "--root=./src",
            "--db|notes.db",
            "--dir|src",
            "data/a.csv",
            "-c|serve .",
        ] {
            assert!(depends(line), "{line}");
        }
        for line in [
            "-y|@scope/pkg",
            "pkg@1.2",
            "-m|pkg.main",
            "/srv/a.db",
            "https://h/a",
            "1.5",
            "--model|openai/gpt-4o",
            "run|mcp/fetch",
            "awslabs.core-mcp-server",
            "server.py",
            "",
        ] {
            assert!(!depends(line), "{line}");
        }
    }
}
