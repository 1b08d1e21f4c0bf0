//! Rewrites each host's references to variables as mcpx's.

use std::cell::RefCell;
use std::path::{Path, PathBuf};

use mcpx_wire::value::items;
use serde_json::Value;

use super::files::read_text;
use super::text::{Text, escape, input_variable, is_variable_name};
use crate::config_file::ConfigFile;
use crate::own_variable::home_dir;
use crate::variables::{WORKSPACE, WORKSPACE_NAME};

/// How a host writes variables, and what its `timeout` counts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Syntax {
    /// Claude Desktop and Codex expand nothing.
    Plain,
    /// Claude Code's `${NAME}`, and the `${env:NAME}` and kin of VS Code and Cursor.
    Dollar,
    /// opencode's `{env:NAME}` and `{file:PATH}`.
    Braces,
    /// Gemini CLI and Copilot CLI have `$NAME` beside `${NAME}`, and count milliseconds.
    Shell,
    /// As `Dollar`, and `${file:PATH}`.
    Windsurf,
    /// As `Dollar`, and counts seconds.
    Cline,
    /// Expands nothing, and counts seconds.
    Zed,
    /// Expands only a server's own variables, in its URL and headers, and counts seconds.
    Goose,
}

impl Syntax {
    /// The unit of `timeout`, if the host is known and means the limit of a call by it.
    pub(crate) fn timeout_unit(self) -> Option<&'static str> {
        match self {
            Self::Shell => Some("ms"),
            Self::Cline | Self::Zed | Self::Goose => Some("s"),
            _ => None,
        }
    }
}

/// What a file's entries are read against.
pub(crate) struct Origin<'a> {
    pub(crate) syntax: Syntax,
    pub(crate) file: &'a Path,
    /// The project that the servers belong to and run in, unless they are for every project.
    pub(crate) project: Option<PathBuf>,
    /// The current directory, which stands in for a project.
    pub(crate) here: &'a Path,
    /// The file that the entries are written to.
    pub(crate) target: &'a ConfigFile,
    /// What `{file:…}` has brought into the entries so far, each of which may be a secret.
    pub(crate) copied: RefCell<Vec<String>>,
    /// VS Code's `inputs`.
    pub(crate) inputs: &'a Value,
}

impl Origin<'_> {
    pub(crate) fn workspace(&self) -> &Path {
        self.project.as_deref().unwrap_or(self.here)
    }

    /// The servers' project, if `${workspaceFolder}` in the target would mean another.
    fn other_project(&self) -> Option<&Path> {
        let is_targets = |it: &&Path| self.target.is_in_project() && *it == self.target.base;
        self.project.as_deref().filter(|it| !is_targets(it))
    }

    /// Rewrites the references in `text`. `own` is the server's `env`, if `text` is no part of it.
    pub(crate) fn translate(&self, text: &str, own: &Value, notes: &mut Vec<String>) -> String {
        let (mut out, mut rest) = (Text::default(), text);
        let opening = match self.syntax {
            Syntax::Plain | Syntax::Zed => return escape(text),
            Syntax::Braces => "{",
            Syntax::Shell | Syntax::Goose => "$",
            Syntax::Dollar | Syntax::Windsurf | Syntax::Cline => "${",
        };
        while let Some((before, after)) = rest.split_once(opening)
            && let Some((reference, after_reference)) = split_reference(opening, after)
        {
            // mcpx reads this file too, where `$${` is the text `${`.
            let is_escaped = self.file.ends_with(".mcp.json") && before.ends_with('$');
            out.literal(&before[..before.len() - usize::from(is_escaped)]);
            let is_reference = match self.syntax {
                _ if is_escaped => false,
                Syntax::Braces => self.in_braces(reference, &mut out),
                Syntax::Goose => self.of_extension(reference, own, &mut out),
                Syntax::Windsurf if reference.starts_with("file:") => {
                    self.in_braces(reference, &mut out)
                }
                _ => self.after_dollar(reference, own, &mut out),
            };
            if !is_reference {
                out.literal(opening);
            }
            rest = if is_reference { after_reference } else { after };
        }
        out.literal(rest);
        notes.append(&mut out.notes);
        out.finish()
    }

    fn in_braces(&self, reference: &str, out: &mut Text) -> bool {
        match reference.split_once(':') {
            Some(("env", name)) => out.variable(name, None),
            Some(("file", written)) => {
                let path = self.file.with_file_name("").join(from_home(written));
                match read_text(&path) {
                    Ok(contents) => {
                        out.literal(contents.trim());
                        self.copied.borrow_mut().push(escape(contents.trim()));
                        let path = path.display();
                        let note = format!("`{{{reference}}}`: what {path} holds now is copied");
                        out.notes.push(note);
                    }
                    Err(cause) => {
                        let variable = input_variable(written);
                        out.variable(&variable, None);
                        let note = format!("`{{{reference}}}` cannot be read ({cause})");
                        out.notes.push(format!("{note}; set {variable}"));
                    }
                }
            }
            _ => return false,
        }
        true
    }

    /// Writes one of the variables that Goose gives an extension. `own` has null for one that Goose
    /// keeps in its keyring.
    fn of_extension(&self, name: &str, own: &Value, out: &mut Text) -> bool {
        match own.get(name) {
            Some(Value::String(value)) => {
                out.literal(value);
                self.copied.borrow_mut().push(escape(value));
            }
            Some(_) => out.variable(name, None),
            None => return false,
        }
        true
    }

    fn after_dollar(&self, reference: &str, own: &Value, out: &mut Text) -> bool {
        let named = reference.strip_prefix("env:").unwrap_or(reference);
        let (name, default) = named.split_once(":-").unzip();
        let name = name.unwrap_or(named);
        match reference {
            "workspaceFolder" | "workspaceRoot" | "cwd" | "CLAUDE_PROJECT_DIR" => {
                match self.other_project() {
                    Some(project) => out.literal(&project.to_string_lossy()),
                    None => out.variable(WORKSPACE, None),
                }
            }
            "workspaceFolderBasename" => match self.other_project().and_then(Path::file_name) {
                Some(name) => out.literal(&name.to_string_lossy()),
                None => out.variable(WORKSPACE_NAME, None),
            },
            "userHome" => out.variable("HOME", None),
            "pathSeparator" | "/" => out.literal("/"),
            // The server expands this itself, from the `env` that it is given.
            _ if own[reference].as_str().is_some_and(|it| !it.contains("${")) => return false,
            _ if is_variable_name(name) => out.variable(name, default),
            _ => match reference.split_once(':') {
                Some(("input", id)) => self.input(id, out),
                Some(("config" | "command" | "workspaceFolder", _)) => {
                    let variable = input_variable(reference);
                    out.variable(&variable, None);
                    let note = format!("only the host knows `${{{reference}}}`; set {variable}");
                    out.notes.push(note);
                }
                _ => return false,
            },
        }
        true
    }

    fn input(&self, id: &str, out: &mut Text) {
        let input = items(self.inputs).find(|input| input["id"] == id);
        let input = input.unwrap_or(&Value::Null);
        let (variable, default) = (input_variable(id), input["default"].as_str());
        out.variable(&variable, default);
        let about = input["description"].as_str().map(|it| format!(" ({it})"));
        let about = about.unwrap_or_default();
        let aim = default.map_or("", |_| " to change its default");
        let note = format!("`${{input:{id}}}`{about} is not asked for; set {variable}{aim}");
        out.notes.push(note);
    }
}

/// Splits what follows `opening` into a reference and the rest, or gives `None` if none is closed.
fn split_reference<'t>(opening: &str, after: &'t str) -> Option<(&'t str, &'t str)> {
    if opening != "$" {
        return after.split_once('}');
    }
    if let Some(inside) = after.strip_prefix('{') {
        return inside.split_once('}');
    }
    let end = after.find(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let (name, rest) = after.split_at(end.unwrap_or(after.len()));
    // These hosts leave the name of an unset variable as it is, so `pa$word` is likelier to be text.
    let is_text = name.contains(|c: char| c.is_ascii_lowercase());
    Some(if is_text { ("", after) } else { (name, rest) })
}

fn from_home(path: &str) -> PathBuf {
    match (path.strip_prefix("~/"), home_dir()) {
        (Some(rest), Some(home)) => home.join(rest),
        _ => path.into(),
    }
}
