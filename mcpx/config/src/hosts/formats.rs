//! Where in its file each host keeps its servers, and how it writes variables there.

use coverage_ledger_probe::{self as probe, Declaration};
use mcpx_wire::value::members;
use serde_json::Value;

use super::references::Syntax;

const CLAUDE_DESKTOP: &str = "claude_desktop_config.json";
const CLINE: &str = "cline_mcp_settings.json";
const COPILOT: &str = "mcp-config.json";
const GEMINI: &str = "settings.json";
const WINDSURF: &str = "mcp_config.json";
/// The files in which `mcpServers` has a format of its own.
const OWN_FORMATS: [&str; 5] = [CLAUDE_DESKTOP, CLINE, COPILOT, GEMINI, WINDSURF];

/// The formats of hosts' files. Of two servers with one name, that of the earlier format wins. So,
/// as in Claude Code, a project's own server wins over the user's.
const FORMATS: [Format; 18] = [
    Format {
        name: "claude-code-project",
        about: "`projects.DIR.mcpServers` of Claude Code",
        syntax: Syntax::Dollar,
        find: |file| {
            let (folder, project) = file.project?;
            Some(Section {
                project: Some(folder),
                ..Section::of(&project["mcpServers"])
            })
        },
    },
    Format {
        name: "claude-desktop",
        about: "`mcpServers` of Claude Desktop, which expands no variable",
        syntax: Syntax::Plain,
        find: |file| file.servers_if_named(CLAUDE_DESKTOP),
    },
    Format {
        name: "cline",
        about: "`mcpServers` of Cline",
        syntax: Syntax::Cline,
        find: |file| file.servers_if_named(CLINE),
    },
    Format {
        name: "copilot",
        about: "`mcpServers` in the user's file of Copilot CLI and VS Code",
        syntax: Syntax::Shell,
        find: |file| file.servers_if_named(COPILOT),
    },
    Format {
        name: "gemini",
        about: "`mcpServers` in Gemini CLI's settings",
        syntax: Syntax::Shell,
        find: |file| file.servers_if_named(GEMINI),
    },
    Format {
        name: "windsurf",
        about: "`mcpServers` of Windsurf",
        syntax: Syntax::Windsurf,
        find: |file| file.servers_if_named(WINDSURF),
    },
    Format {
        name: "mcpServers",
        about: "`mcpServers` of Claude Code, Cursor and any other host",
        syntax: Syntax::Dollar,
        find: |file| {
            let section = Section::with_inputs(file.root, "mcpServers", "inputs");
            (!OWN_FORMATS.contains(&file.name)).then_some(section)
        },
    },
    Format {
        name: "flat",
        about: "Servers at the top of a .mcp.json or an mcp.json",
        syntax: Syntax::Dollar,
        find: |file| is_flat(file.name, file.root).then(|| Section::of(file.root)),
    },
    Format {
        name: "zed",
        about: "`context_servers` in Zed's settings",
        syntax: Syntax::Zed,
        find: |file| Some(Section::of(&file.root["context_servers"])),
    },
    Format {
        name: "goose",
        about: "`extensions` of Goose",
        syntax: Syntax::Goose,
        find: |file| {
            let extensions = &file.root["extensions"];
            let is_typed = members(extensions).any(|(_, entry)| entry["type"].is_string());
            is_typed.then(|| Section::of(extensions))
        },
    },
    Format {
        name: "vscode",
        about: "`servers` in VS Code's mcp.json",
        syntax: Syntax::Dollar,
        find: |file| Some(Section::with_inputs(file.root, "servers", "inputs")),
    },
    Format {
        name: "codex",
        about: "`mcp_servers` of Codex",
        syntax: Syntax::Plain,
        find: |file| Some(Section::of(&file.root["mcp_servers"])),
    },
    Format {
        name: "vscode-settings-dotted",
        about: "The key `mcp.servers` in VS Code's settings",
        syntax: Syntax::Dollar,
        find: |file| Some(dotted_settings(file.root)),
    },
    Format {
        name: "vscode-settings",
        about: "`servers` under `mcp` in VS Code's settings",
        syntax: Syntax::Dollar,
        find: |file| nested_settings(file.root),
    },
    Format {
        name: "vscode-workspace-dotted",
        about: "The key `mcp.servers` in the settings of a VS Code workspace",
        syntax: Syntax::Dollar,
        find: |file| Some(dotted_settings(&file.root["settings"])),
    },
    Format {
        name: "vscode-workspace",
        about: "`servers` under `mcp` in the settings of a VS Code workspace",
        syntax: Syntax::Dollar,
        find: |file| nested_settings(&file.root["settings"]),
    },
    Format {
        name: "opencode-servers",
        about: "`servers` under `mcp` of opencode",
        syntax: Syntax::Braces,
        find: |file| {
            let servers = &file.root["mcp"]["servers"];
            is_opencode(servers).then(|| Section::of(servers))
        },
    },
    Format {
        name: "opencode",
        about: "`mcp` of opencode",
        syntax: Syntax::Braces,
        find: |file| {
            let mcp = &file.root["mcp"];
            let is_other = is_opencode(&mcp["servers"]) || nested_settings(file.root).is_some();
            (!is_other).then(|| Section::of(mcp))
        },
    },
];

/// One shape of a host's file. A file may have several.
struct Format {
    name: &'static str,
    about: &'static str,
    syntax: Syntax,
    find: for<'a> fn(HostFile<'a>) -> Option<Section<'a>>,
}

/// A file that has been parsed.
#[derive(Clone, Copy)]
pub(crate) struct HostFile<'a> {
    pub(crate) name: &'a str,
    pub(crate) root: &'a Value,
    /// The folder and the section of Claude Code's project for the current directory.
    pub(crate) project: Option<(&'a String, &'a Value)>,
}

/// The servers that a file has in one format.
pub(crate) struct Section<'a> {
    pub(crate) servers: &'a Value,
    /// What VS Code asks its user for.
    pub(crate) inputs: &'a Value,
    /// The folder of their project, if the file names it.
    pub(crate) project: Option<&'a String>,
}

impl<'a> HostFile<'a> {
    fn servers_if_named(self, name: &str) -> Option<Section<'a>> {
        (self.name == name).then(|| Section::of(&self.root["mcpServers"]))
    }

    /// The sections that hold a server, each with the syntax of its variables.
    pub(crate) fn sections(self) -> impl Iterator<Item = (Section<'a>, Syntax)> {
        FORMATS.iter().filter_map(move |format| {
            let section =
                (format.find)(self).filter(|section| members(section.servers).next().is_some())?;
            let is_dropped = probe::entry("format", format.name).is_dropped();
            (!is_dropped).then_some((section, format.syntax))
        })
    }
}

impl<'a> Section<'a> {
    fn of(servers: &'a Value) -> Self {
        Self {
            servers,
            inputs: &Value::Null,
            project: None,
        }
    }

    fn with_inputs(parent: &'a Value, servers: &str, inputs: &str) -> Self {
        Self {
            inputs: &parent[inputs],
            ..Self::of(&parent[servers])
        }
    }
}

fn dotted_settings(settings: &Value) -> Section<'_> {
    Section::with_inputs(settings, "mcp.servers", "mcp.inputs")
}

/// The servers under `mcp`, if that key is VS Code's and not opencode's.
fn nested_settings(settings: &Value) -> Option<Section<'_>> {
    let mcp = &settings["mcp"];
    let fits = mcp["servers"].is_object() || mcp["inputs"].is_array();
    (fits && !is_opencode(mcp) && !is_opencode(&mcp["servers"]))
        .then(|| Section::with_inputs(mcp, "servers", "inputs"))
}

/// Whether the file of this name has its servers at the top, under no key.
pub(crate) fn is_flat(name: &str, root: &Value) -> bool {
    let is_server = |entry: &Value| entry["command"].is_string() || entry["url"].is_string();
    let has_key = root["mcpServers"].is_object() || root["servers"].is_object();
    name.ends_with("mcp.json") && !has_key && members(root).any(|(_, entry)| is_server(entry))
}

fn is_opencode(servers: &Value) -> bool {
    members(servers).any(|(_, entry)| entry["type"] == "local" || entry["type"] == "remote")
}

pub(crate) fn declarations() -> impl Iterator<Item = Declaration> {
    let declare = |format: &Format| Declaration::new("format", format.name).help(format.about);
    FORMATS.iter().map(move |row| declare(row).area("import"))
}
