//! Carries over what a host has turned off, apart from the servers' own entries.
//!
//! Where a rule cannot be mapped exactly, a tool stays off, and a note says so.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use jsonc_parser::CollectOptions;
use mcpx_wire::value::{items, members};
use serde_json::Value;
use wildmatch::WildMatch;

use super::candidate::Fields;
use super::files::{read_document, read_text};
use super::places::Folder;
use super::text::escape;
use crate::directories::xdg_directory_of;
use crate::document::{SYNTAX, properties};
use crate::environment::Lookup;
use crate::own_variable::{CLAUDE_CONFIG_DIR, XDG_CONFIG_HOME, home_dir};

/// The keys under which hosts list the only tools of a server.
pub(super) const ALLOW_LISTS: [&str; 4] =
    ["allowedTools", "enabled_tools", "includeTools", "tools"];
pub(super) const DENY_LISTS: [&str; 3] = ["disabledTools", "disabled_tools", "excludeTools"];

pub(crate) fn is_tool_filter(key: &str) -> bool {
    ALLOW_LISTS.contains(&key) || DENY_LISTS.contains(&key)
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Effect {
    Allow,
    Ask,
    Deny,
}

/// One rule of a host about the tools whose names, led by their server's, match a glob.
struct Switch(String, Effect, Affixes);

/// What a host puts before and after a server's name.
type Affixes = (&'static str, &'static str);

/// All that one host's file says about which servers and tools are on.
#[derive(Default)]
pub(crate) struct Switches {
    off: Vec<String>,
    off_in_lower_case: Vec<String>,
    /// The only servers that are on, if the host lists those.
    on: Option<Vec<String>>,
    /// The rules about tools, of which a later one wins.
    tools: Vec<Switch>,
    /// Tools that are off, whichever server has them.
    bare_tools: Vec<String>,
    has_agent_rules: bool,
}

impl Switches {
    /// `project` is the section of Claude Code's file for the current directory.
    pub(crate) fn of(file: &Path, root: &Value, project: Option<(&String, &Value)>) -> Self {
        let mut switches = Self::default();
        switches.read_gemini(root);
        let name = file.file_name().unwrap_or_default();
        let is_opencode = name.as_encoded_bytes().starts_with(b"opencode.");
        // A project's rules are laid over the user's.
        for users in opencode_files().filter(|path| is_opencode && path != file) {
            switches.read_opencode(&users, &read_document(&users).unwrap_or_default());
        }
        switches.read_opencode(file, root);
        switches.read_neighbours(file);
        // Zed turns tools on and off for each profile of its agent.
        switches.has_agent_rules |= root["agent"]["profiles"].is_object();
        if file.ends_with(".claude.json") {
            for settings in claude_settings(project.map(|(folder, _)| Path::new(folder))) {
                switches.read_claude(&settings, false);
            }
        } else if let (true, Some(folder)) = (file.ends_with(".mcp.json"), file.parent()) {
            claude_settings(Some(folder)).for_each(|path| switches.read_claude(&path, true));
            let state = claude_file(".claude.json", "").and_then(|path| read_document(&path).ok());
            let state = &state.unwrap_or_default()["projects"][&*folder.to_string_lossy()];
            switches.off.extend(texts(&state["disabledMcpjsonServers"]));
            switches.off.extend(texts(&state["disabledMcpServers"]));
        }
        if let Some((_, section)) = project {
            switches.off.extend(texts(&section["disabledMcpServers"]));
        }
        switches
    }

    /// The switches for a `.mcp.json` that is read in place. Claude Code's own state is left out,
    /// since it is too large to read for each command.
    pub(crate) fn beside(folder: &Path, lookup: &Lookup) -> Self {
        let mut switches = Self::default();
        for path in claude_settings(Some(folder)) {
            lookup.watch(&path);
            switches.read_claude(&path, true);
        }
        switches
    }

    /// Reads the files in which Gemini CLI, Copilot CLI and Goose keep what the user turns off.
    fn read_neighbours(&mut self, file: &Path) {
        let read = |folder: Option<PathBuf>, name: &str| {
            let document = folder.and_then(|folder| read_document(&folder.join(name)).ok());
            document.unwrap_or_default()
        };
        if file.ends_with(".gemini/settings.json") {
            let states = read(Folder::GEMINI.path(), ".gemini/mcp-server-enablement.json");
            let off = members(&states).filter(|(_, state)| state["enabled"] == false);
            self.off_in_lower_case
                .extend(off.map(|(name, _)| name.clone()));
        } else if file.ends_with("mcp-config.json") || file.ends_with(".github/mcp.json") {
            let settings = read(Folder::COPILOT.path(), "settings.json");
            self.off.extend(texts(&settings["disabledMcpServers"]));
        } else if file.ends_with("config.yaml") {
            let rules = read(file.parent().map(Path::to_owned), "permission.yaml");
            for (key, effect) in [("ask_before", Effect::Ask), ("never_allow", Effect::Deny)] {
                for tool in texts(&rules["user"][key]) {
                    self.add(&tool, effect, ("", "__"));
                }
            }
        }
    }

    fn read_gemini(&mut self, root: &Value) {
        self.off
            .extend(texts(&root["mcp"]["excluded"]).chain(texts(&root["excludeMCPServers"])));
        let lists = [&root["mcp"]["allowed"], &root["allowMCPServers"]];
        let allowed = lists.into_iter().find(|list| list.is_array());
        self.on = allowed.map(|list| texts(list).collect());
        for name in texts(&root["tools"]["exclude"]).chain(texts(&root["excludeTools"])) {
            self.add(&name, Effect::Deny, ("", "__"));
            self.add(&name, Effect::Deny, ("mcp_", "_"));
            self.bare_tools.push(escape(&name));
        }
    }

    fn read_opencode(&mut self, file: &Path, root: &Value) {
        let effect_of = |value: &Value| match value.get("*").unwrap_or(value) {
            Value::Bool(true) => Some(Effect::Allow),
            Value::Bool(false) => Some(Effect::Deny),
            value => match value.as_str()? {
                "allow" => Some(Effect::Allow),
                "ask" => Some(Effect::Ask),
                "deny" => Some(Effect::Deny),
                _ => None,
            },
        };
        let mut rules = Vec::new();
        for key in ["tools", "permission"] {
            rules.extend(root[key].is_string().then(|| ("*".to_owned(), &root[key])));
            let patterns = keys_in_order(file, key).into_iter();
            rules.extend(patterns.map(|pattern| (pattern.clone(), &root[key][&pattern])));
        }
        // opencode 2 lists them.
        for rule in items(&root["permissions"]) {
            let action = rule["action"].as_str();
            rules.extend(action.map(|action| (action.to_owned(), &rule["effect"])));
        }
        for (pattern, value) in rules {
            if let Some(effect) = effect_of(value) {
                self.add(&pattern, effect, ("", "_"));
            }
        }
        let keys = ["tools", "permission", "permissions"];
        let mut agents = members(&root["agent"]).chain(members(&root["agents"]));
        self.has_agent_rules |=
            agents.any(|(_, agent)| keys.iter().any(|key| !agent[key].is_null()));
    }

    fn read_claude(&mut self, file: &Path, is_for_mcp_json: bool) {
        if !file.is_file() {
            return;
        }
        let settings = read_document(file).unwrap_or_default();
        if is_for_mcp_json {
            self.off.extend(texts(&settings["disabledMcpjsonServers"]));
        }
        let denied = texts(&settings["permissions"]["deny"]);
        for rule in denied.filter(|rule| rule.starts_with("mcp__")) {
            // A rule that names only a server is for all of its tools.
            let is_whole = rule.matches("__").count() == 1 && !rule.ends_with('*');
            let pattern = if is_whole { format!("{rule}__*") } else { rule };
            self.add(&pattern, Effect::Deny, ("mcp__", "__"));
        }
    }

    fn add(&mut self, pattern: &str, effect: Effect, affixes: Affixes) {
        self.tools.push(Switch(pattern.to_owned(), effect, affixes));
    }

    /// Turns off in an entry what the host has turned off, and notes what cannot be mapped.
    pub(crate) fn apply(&self, name: &str, fields: &mut Fields, notes: &mut Vec<String>) {
        let is_in = |names: &Vec<String>| names.iter().any(|other| other == name);
        let is_off = is_in(&self.off) || self.off_in_lower_case.contains(&name.to_lowercase());
        if is_off || self.on.as_ref().is_some_and(|on| !is_in(on)) {
            fields.insert("disabled".to_owned(), true.into());
            notes.push("the host has it turned off here, so it is `disabled`".to_owned());
        }
        let as_prefix = name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
        let (mut only, mut excluded) = (None::<Vec<String>>, Vec::<String>::new());
        for Switch(pattern, effect, (before, after)) in &self.tools {
            let globs = after_prefix(pattern, &format!("{before}{as_prefix}{after}"));
            if *effect == Effect::Ask && !globs.is_empty() {
                let note = format!("the host asks before a call of `{pattern}`, and mcpx does not");
                notes.push(note);
            }
            for glob in globs {
                match (*effect == Effect::Deny, &*glob) {
                    (is_off, "*") => (only, excluded) = (is_off.then(Vec::new), Vec::new()),
                    (true, _) => excluded.push(glob),
                    (false, _) => {
                        excluded.retain(|off| !covers(&glob, off));
                        if excluded.iter().any(|off| covers(off, &glob)) {
                            notes.push(format!("`{pattern}` stays off, since mcpx has no exception to `excludeTools`"));
                        }
                        only.iter_mut().for_each(|only| only.push(glob.clone()));
                    }
                }
            }
        }
        if let Some(only) = only {
            allow_only(fields, &only);
        }
        exclude(fields, &[excluded, self.bare_tools.clone()].concat());
        if self.has_agent_rules {
            notes.push("the rules of single agents cannot be mapped, and are left out".to_owned());
        }
    }
}

/// The files in which Claude Code keeps its rules: the user's, and two in a project.
fn claude_settings(project: Option<&Path>) -> impl Iterator<Item = PathBuf> {
    let names = [".claude/settings.json", ".claude/settings.local.json"];
    let of_project = project.map(|directory| names.map(|name| directory.join(name)));
    let of_user = claude_file("settings.json", ".claude");
    of_user.into_iter().chain(of_project.into_iter().flatten())
}

fn claude_file(name: &str, usual_folder: &str) -> Option<PathBuf> {
    let usual = || Some(home_dir()?.join(usual_folder));
    Some(CLAUDE_CONFIG_DIR.path().or_else(usual)?.join(name))
}

fn opencode_files() -> impl Iterator<Item = PathBuf> {
    let folder = xdg_directory_of("opencode", XDG_CONFIG_HOME, ".config");
    let files = |folder: PathBuf| ["opencode.json", "opencode.jsonc"].map(|name| folder.join(name));
    folder.into_iter().flat_map(files)
}

fn covers(outer: &str, inner: &str) -> bool {
    WildMatch::new(outer).matches(inner)
}

/// Narrows the entry's tools to these.
pub(super) fn allow_only(fields: &mut Fields, globs: &[String]) {
    let existing = fields.get("mcpx").map(|block| &block["tools"]);
    let mut narrowed = globs.to_vec();
    if let Some(existing @ Value::Array(_)) = existing {
        let mut old: Vec<_> = texts(existing).collect();
        narrowed.retain(|glob| old.iter().any(|outer| covers(outer, glob)));
        old.retain(|glob| globs.iter().any(|outer| covers(outer, glob)));
        narrowed.append(&mut old);
        narrowed.sort();
        narrowed.dedup();
    }
    match &narrowed[..] {
        [] => exclude(fields, &["*".to_owned()]),
        [all] if all == "*" => {}
        _ => fields.entry("mcpx").or_insert(Value::Null)["tools"] = narrowed.into(),
    }
}

pub(super) fn exclude(fields: &mut Fields, globs: &[String]) {
    if !globs.is_empty() {
        let existing = &mut fields.entry("mcpx").or_insert(Value::Null)["excludeTools"];
        *existing = texts(existing).chain(globs.iter().cloned()).collect();
    }
}

/// The globs that the rest of a name must match, for `prefix` and that rest to match `pattern`.
fn after_prefix<'a>(pattern: &'a str, prefix: &str) -> Vec<String> {
    // A star may match nothing, so a rest that starts with one stands for what follows it too.
    let with_empty_stars =
        |rest: &'a str| std::iter::successors(Some(rest), |it| it.strip_prefix('*'));
    let mut rests = BTreeSet::from([pattern]);
    for letter in prefix.chars() {
        let step = |rest: &'a str| match rest.starts_with('*') {
            true => Some(rest),
            false => rest.strip_prefix([letter, '?']),
        };
        let expanded = rests.into_iter().flat_map(with_empty_stars);
        rests = expanded.filter_map(step).collect();
    }
    rests.remove("");
    match rests.iter().any(|rest| rest.trim_matches('*').is_empty()) {
        true => vec!["*".to_owned()],
        false => rests.into_iter().map(escape).collect(),
    }
}

/// The keys of a top-level object as the file orders them, since a later rule wins.
fn keys_in_order(file: &Path, object: &str) -> Vec<String> {
    let text = read_text(file).unwrap_or_default();
    let parsed = jsonc_parser::parse_to_ast(&text, &CollectOptions::default(), &SYNTAX);
    let root = parsed.ok().and_then(|parsed| parsed.value);
    let top = root.iter().flat_map(properties);
    let found = top.filter(|member| member.name.as_str() == object);
    let members = found.flat_map(|member| properties(&member.value));
    members.map(|rule| rule.name.as_str().to_owned()).collect()
}

fn texts(list: &Value) -> impl Iterator<Item = String> {
    items(list).filter_map(|item| item.as_str().map(str::to_owned))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(mcpx_fuzz::seeded())]

        #[test]
        fn the_globs_after_a_prefix_match_the_same_tools_as_the_whole_pattern(
            pattern in "[ab_*?]{0,6}",
            server in "[ab]{1,2}_",
            tool in "[ab_]{1,3}",
        ) {
            let globs = after_prefix(&pattern, &server);
            let matches = globs.iter().any(|glob| WildMatch::new(glob).matches(&tool));
            prop_assert_eq!(matches, WildMatch::new(&pattern).matches(&(server + &tool)));
        }
    }
}
