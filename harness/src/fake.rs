//! Builders for a fake server's script. `docs/internals/fakemcp.md` says what each part does.

use std::fmt::Display;

use fakemcp::revision::Revision;
use fakemcp::script::{self, Script, Step, TaskSupport};
use serde_json::{Value, json};

use crate::json::{parse_json, raw};

/// How the gateway reaches a fake server.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Transport {
    #[default]
    Stdio,
    /// Streamable HTTP that answers with events.
    Http,
    /// Streamable HTTP that answers with JSON.
    HttpJson,
    /// The HTTP+SSE of 2024-11-05.
    Sse,
}

impl Transport {
    /// The value of `fakemcp --transport`, for a transport that listens on a port.
    pub(crate) fn http_flag(self) -> Option<&'static str> {
        match self {
            Self::Stdio => None,
            Self::Http => Some("http"),
            Self::HttpJson => Some("http-json"),
            Self::Sse => Some("sse"),
        }
    }
}

/// The description of a fake server, which a `World` installs.
#[derive(Clone, Default)]
#[must_use]
pub struct Fake {
    pub(crate) script: Script,
    pub(crate) shell: Option<String>,
    pub(crate) transport: Transport,
}

impl Fake {
    /// A server that offers nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// A server whose tools each answer with their own name.
    pub fn tools<'a>(names: impl IntoIterator<Item = &'a str>) -> Self {
        let tools = names.into_iter().map(Item::tool);
        tools.fold(Self::new(), Self::with)
    }

    /// A server with one tool.
    pub fn tool(name: &str, steps: impl IntoIterator<Item = Step>) -> Self {
        Self::new().with(Item::tool(name).steps(steps))
    }

    /// The demo server, which `fakemcp` runs when it has no arguments.
    pub fn demo() -> Self {
        Self::new().script(|script| *script = Script::demo())
    }

    /// Adds a tool, prompt, resource or template.
    pub fn with(mut self, item: Item) -> Self {
        (item.list)(&mut self.script).push(item.scripted);
        self
    }

    /// Adds a skill with these files. Any text for `SKILL.md` follows its frontmatter.
    pub fn skill<'a>(
        self,
        name: &str,
        files: impl IntoIterator<Item = (&'a str, &'a str)>,
    ) -> Self {
        let files = files
            .into_iter()
            .map(|(path, text)| (path.to_owned(), text.to_owned()));
        let skill = script::Skill {
            name: name.to_owned(),
            description: format!("The skill {name}."),
            files: files.collect(),
        };
        self.script(|script| script.skills.push(skill))
    }

    /// Supports this revision alone. By default a fake supports the four that have a handshake.
    pub fn revision(self, revision: Revision) -> Self {
        self.script(|script| (script.oldest, script.revision) = (Some(revision), revision))
    }

    /// Supports every revision.
    pub fn dual_era(self) -> Self {
        self.script(|script| (script.oldest, script.revision) = (None, Revision::Jul2026))
    }

    /// Sets the transport. On any but stdio, the world starts the fake and configures its `url`.
    pub fn over(mut self, transport: Transport) -> Self {
        self.transport = transport;
        self
    }

    /// Adds steps that run before any input is read.
    pub fn on_start(self, steps: impl IntoIterator<Item = Step>) -> Self {
        self.script(|script| script.on_start.extend(steps))
    }

    /// Adds steps that run first for a method. If they reply, the default reply is left out.
    pub fn on(mut self, method: &str, steps: impl IntoIterator<Item = Step>) -> Self {
        let earlier = self.script.on.entry(method.to_owned()).or_default();
        earlier.extend(steps);
        self
    }

    /// Adds steps that run between the end of input and the exit.
    pub fn on_end_of_input(self, steps: impl IntoIterator<Item = Step>) -> Self {
        self.script(|script| script.on_end_of_input.extend(steps))
    }

    pub fn page_size(self, entries: usize) -> Self {
        let entries = entries.try_into().expect("a page holds something");
        self.script(|script| script.page_size = Some(entries))
    }

    /// Edits any other part of the script.
    pub fn script(mut self, edit: impl FnOnce(&mut Script)) -> Self {
        edit(&mut self.script);
        self
    }

    /// Launches the fake through `sh -c`, where `"$@"` is the server's own command.
    pub fn through_shell(mut self, script: &str) -> Self {
        self.shell = Some(script.to_owned());
        self
    }
}

/// A tool, prompt, resource or template. Until it is given steps, it answers with its name.
#[derive(Clone)]
#[must_use]
pub struct Item {
    list: fn(&mut Script) -> &mut Vec<script::Item>,
    scripted: script::Item,
}

impl Item {
    /// A tool that takes any arguments.
    pub fn tool(name: &str) -> Self {
        let listing = json!({"name": name, "inputSchema": {"type": "object"}});
        Self::new(|script| &mut script.tools, &listing)
    }

    pub fn prompt(name: &str) -> Self {
        Self::new(|script| &mut script.prompts, &json!({"name": name}))
    }

    pub fn resource(uri: &str) -> Self {
        let listing = json!({"uri": uri, "name": uri});
        Self::new(|script| &mut script.resources, &listing)
    }

    pub fn template(template: &str) -> Self {
        let listing = json!({"uriTemplate": template, "name": template});
        Self::new(|script| &mut script.templates, &listing)
    }

    fn new(list: fn(&mut Script) -> &mut Vec<script::Item>, listing: &Value) -> Self {
        let scripted = script::Item::new(listing, Vec::new());
        Self { list, scripted }
    }

    /// Sets one field of the item's listing, such as `description` or `inputSchema`.
    pub fn field(self, key: &str, value: impl Into<Value>) -> Self {
        let mut listing = parse_json(self.scripted.listing.get());
        listing[key] = value.into();
        self.listing(listing)
    }

    /// Replaces the item's whole listing, which is sent as written.
    pub fn listing(mut self, json: impl Display) -> Self {
        self.scripted.listing = raw(json);
        self
    }

    pub fn steps(mut self, steps: impl IntoIterator<Item = Step>) -> Self {
        self.scripted.steps.extend(steps);
        self
    }

    /// Adds a step that replies with this text, in which `{name}` stands for an argument.
    pub fn text(self, text: &str) -> Self {
        self.steps([Step::Text(text.to_owned())])
    }

    /// Runs the tool's steps as a task, in the form of the client's revision.
    pub fn task(mut self, support: TaskSupport) -> Self {
        self.scripted.task = Some(support);
        self
    }

    /// Hides the item until a [`Step::Show`].
    pub fn hidden(mut self) -> Self {
        self.scripted.hidden = true;
        self
    }

    /// Sets the values that completion offers for an argument.
    pub fn completes<'a>(
        mut self,
        argument: &str,
        values: impl IntoIterator<Item = &'a str>,
    ) -> Self {
        let values = values.into_iter().map(str::to_owned).collect();
        self.scripted
            .completions
            .insert(argument.to_owned(), values);
        self
    }
}
