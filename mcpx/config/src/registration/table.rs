//! The hosts that mcpx can register with: the file of each, and the entry that it reads there.

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::document::SERVERS_KEY;
use crate::fault::{Fault, Result};
use crate::hosts::places::{CLAUDE_DESKTOP, CLINE, CLINE_3, Folder, WINDSURF};

/// The limit of a call in hosts that do not wait longer on progress. It is over the default of
/// `exec.timeout`, so that mcpx is the one to stop a script.
const TIMEOUT_SECONDS: u32 = 130;
const APPLICATION_DATA: Folder = match cfg!(target_os = "macos") {
    true => Folder::LIBRARY,
    false => Folder::CONFIG,
};

/// A file that a host may read: its folder, and its path from there.
type File = (Folder, &'static str);

pub struct Host {
    /// Its name on the command line.
    pub name: &'static str,
    pub aliases: &'static [&'static str],
    pub title: &'static str,
    user: &'static [File],
    project: &'static [File],
    /// The key of its servers.
    pub(super) key: &'static str,
    /// The entry that runs a program with arguments.
    pub(super) entry: fn(&str, &[String]) -> Value,
}

#[rustfmt::skip]
pub static HOSTS: [Host; 11] = [
    Host {
        name: "claude-code", aliases: &[], title: "Claude Code",
        user: &[(Folder::CLAUDE, ".claude.json")],
        project: &[(Folder::HERE, ".mcp.json")],
        key: SERVERS_KEY, entry: plain,
    },
    Host {
        name: "claude-desktop", aliases: &[], title: "Claude Desktop",
        user: &[(APPLICATION_DATA, CLAUDE_DESKTOP)],
        project: &[],
        key: SERVERS_KEY, entry: plain,
    },
    Host {
        name: "cline", aliases: &[], title: "Cline",
        user: &[(Folder::CLINE, CLINE), (APPLICATION_DATA, CLINE_3)],
        project: &[],
        key: SERVERS_KEY, entry: patient,
    },
    Host {
        name: "codex", aliases: &[], title: "Codex",
        user: &[(Folder::CODEX, "config.toml")],
        project: &[(Folder::HERE, ".codex/config.toml")],
        key: "mcp_servers",
        entry: |program, args| json!({ "command": program, "args": args, "tool_timeout_sec": TIMEOUT_SECONDS }),
    },
    Host {
        name: "copilot", aliases: &["vscode"], title: "Copilot CLI and VS Code",
        user: &[(Folder::COPILOT, "mcp-config.json")],
        project: &[(Folder::HERE, ".mcp.json")],
        key: SERVERS_KEY,
        entry: |program, args| json!({ "type": "stdio", "command": program, "args": args, "tools": ["*"] }),
    },
    Host {
        name: "cursor", aliases: &[], title: "Cursor",
        user: &[(Folder::HOME, ".cursor/mcp.json")],
        project: &[(Folder::HERE, ".cursor/mcp.json")],
        key: SERVERS_KEY, entry: plain,
    },
    Host {
        name: "gemini", aliases: &[], title: "Gemini CLI",
        user: &[(Folder::GEMINI, ".gemini/settings.json")],
        project: &[(Folder::HERE, ".gemini/settings.json")],
        key: SERVERS_KEY, entry: plain,
    },
    Host {
        name: "goose", aliases: &[], title: "Goose",
        user: &[(Folder::CONFIG, "goose/config.yaml")],
        project: &[],
        key: "extensions",
        entry: |program, args| json!({
            "type": "stdio", "name": "mcpx", "description": "The mcpx gateway", "enabled": true,
            "cmd": program, "args": args, "timeout": TIMEOUT_SECONDS,
        }),
    },
    Host {
        name: "opencode", aliases: &[], title: "opencode",
        user: &[(Folder::CONFIG, "opencode/opencode.json"), (Folder::CONFIG, "opencode/opencode.jsonc")],
        project: &[(Folder::HERE, "opencode.json"), (Folder::HERE, "opencode.jsonc")],
        key: "mcp",
        entry: |program, args| {
            let command = [&[program.to_owned()], args].concat();
            json!({ "type": "local", "command": command })
        },
    },
    Host {
        name: "windsurf", aliases: &[], title: "Windsurf",
        user: &[(Folder::CONFIG, "devin/mcp_config.json"), (Folder::HOME, WINDSURF)],
        project: &[],
        key: SERVERS_KEY, entry: plain,
    },
    Host {
        name: "zed", aliases: &[], title: "Zed",
        user: &[(Folder::CONFIG, "zed/settings.json")],
        project: &[(Folder::HERE, ".zed/settings.json")],
        key: "context_servers", entry: patient,
    },
];

fn plain(program: &str, args: &[String]) -> Value {
    json!({ "command": program, "args": args })
}

fn patient(program: &str, args: &[String]) -> Value {
    json!({ "command": program, "args": args, "timeout": TIMEOUT_SECONDS })
}

impl Host {
    /// Its file: the first that exists, else the first whose folder does, else the first.
    pub(super) fn file(&self, is_for_project: bool) -> Result<PathBuf> {
        let files = if is_for_project {
            self.project
        } else {
            self.user
        };
        if files.is_empty() {
            return Err(Fault::rejected(
                self.title,
                "reads no servers from a project",
            ));
        }
        let path = |(folder, path): &File| Some(folder.path()?.join(path));
        let absence = |file: &PathBuf| (!file.exists(), !file.with_file_name("").exists());
        let likeliest = files.iter().filter_map(path).min_by_key(absence);
        likeliest.ok_or_else(|| Fault::rejected(self.title, "has no folder, since HOME is not set"))
    }
}
