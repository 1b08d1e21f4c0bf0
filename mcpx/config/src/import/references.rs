//! Rewrites each host's references to variables as mcpx's.

use std::env;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::files::read_text;
use super::text::{Text, input_variable, is_variable_name};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Syntax {
    /// Claude Desktop and Codex expand nothing.
    Plain,
    /// Claude Code's `${NAME}`, and the `${env:NAME}` and kin of VS Code and Cursor.
    Dollar,
    /// opencode's `{env:NAME}` and `{file:PATH}`.
    Braces,
}

/// What a file's entries are read against.
#[derive(Clone)]
pub(super) struct Origin<'a> {
    pub(super) syntax: Syntax,
    pub(super) file: &'a Path,
    /// The project that the servers belong to and run in, unless they are for every project.
    pub(super) project: Option<PathBuf>,
    /// The current directory, which stands in for a project.
    pub(super) here: &'a Path,
    /// VS Code's `inputs`.
    pub(super) inputs: &'a Value,
}

impl Origin<'_> {
    pub(super) fn workspace(&self) -> &Path {
        self.project.as_deref().unwrap_or(self.here)
    }

    /// `own` is the server's `env`, if `text` is no part of it.
    pub(super) fn translate(&self, text: &str, own: &Value, notes: &mut Vec<String>) -> String {
        let (mut out, mut rest) = (Text::default(), text);
        let opening = match self.syntax {
            Syntax::Braces => "{",
            Syntax::Dollar | Syntax::Plain => "${",
        };
        while self.syntax != Syntax::Plain
            && let Some((before, after)) = rest.split_once(opening)
            && let Some((reference, after_reference)) = after.split_once('}')
        {
            out.literal(before);
            let is_reference = match self.syntax {
                Syntax::Braces => self.in_braces(reference, &mut out, notes),
                _ => self.after_dollar(reference, own, &mut out, notes),
            };
            if is_reference {
                rest = after_reference;
            } else {
                out.literal(opening);
                rest = after;
            }
        }
        out.literal(rest);
        out.finish()
    }

    fn in_braces(&self, reference: &str, out: &mut Text, notes: &mut Vec<String>) -> bool {
        match reference.split_once(':') {
            Some(("env", name)) => out.variable(name, None),
            Some(("file", written)) => {
                let path = self.file.with_file_name("").join(from_home(written));
                match read_text(&path) {
                    Ok(contents) => {
                        out.literal(contents.trim());
                        notes.push(copied(&format!("`{{{reference}}}`"), &path));
                    }
                    Err(cause) => {
                        let variable = input_variable(written);
                        out.variable(&variable, None);
                        notes.push(format!(
                            "`{{{reference}}}` cannot be read ({cause}); set {variable}"
                        ));
                    }
                }
            }
            _ => return false,
        }
        true
    }

    fn after_dollar(
        &self,
        reference: &str,
        own: &Value,
        out: &mut Text,
        notes: &mut Vec<String>,
    ) -> bool {
        let named = reference.strip_prefix("env:").unwrap_or(reference);
        let (name, default) = match named.split_once(":-") {
            Some((name, default)) => (name, Some(default)),
            None => (named, None),
        };
        match reference {
            "workspaceFolder" | "workspaceRoot" | "cwd" | "CLAUDE_PROJECT_DIR" => {
                out.literal(&self.workspace().to_string_lossy());
            }
            "workspaceFolderBasename" => {
                let name = self.workspace().file_name().unwrap_or_default();
                out.literal(&name.to_string_lossy());
            }
            "userHome" => out.variable("HOME", None),
            "pathSeparator" | "/" => out.literal("/"),
            // The server expands this itself, from the `env` that it is given.
            _ if own[reference].as_str().is_some_and(|it| !it.contains("${")) => return false,
            _ if is_variable_name(name) => out.variable(name, default),
            _ => match reference.split_once(':') {
                Some(("input", id)) => self.input(id, out, notes),
                Some(("config" | "command" | "workspaceFolder", _)) => {
                    let variable = input_variable(reference);
                    out.variable(&variable, None);
                    notes.push(format!(
                        "only the host knows `${{{reference}}}`; set {variable}"
                    ));
                }
                _ => return false,
            },
        }
        true
    }

    fn input(&self, id: &str, out: &mut Text, notes: &mut Vec<String>) {
        let mut inputs = self.inputs.as_array().into_iter().flatten();
        let input = inputs.find(|it| it["id"] == id).unwrap_or(&Value::Null);
        let (variable, default) = (input_variable(id), input["default"].as_str());
        out.variable(&variable, default);
        let about = input["description"].as_str().map(|it| format!(" ({it})"));
        notes.push(format!(
            "`${{input:{id}}}`{} is not asked for; set {variable}{}",
            about.unwrap_or_default(),
            default.map_or("", |_| " to change its default"),
        ));
    }
}

pub(super) fn from_home(path: &str) -> PathBuf {
    match (path.strip_prefix("~/"), env::home_dir()) {
        (Some(rest), Some(home)) => home.join(rest),
        _ => path.into(),
    }
}

pub(super) fn copied(what: &str, path: &Path) -> String {
    format!(
        "{what}: what {} holds now is copied into the config; if it is secret, do not commit that",
        path.display()
    )
}
