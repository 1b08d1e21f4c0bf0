//! Builders for a fake server's script. `docs/internals/fakemcp.md` says what each part does.

use std::fmt::Display;

use fakemcp::script;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::{Revision, Script, Step, TaskSupport, Upstream, World, layout};

/// JSON that is to reach the wire exactly as written.
#[track_caller]
pub fn raw(json: impl Display) -> Box<RawValue> {
    RawValue::from_string(json.to_string()).expect("valid JSON")
}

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
    fn listening_name(self) -> Option<&'static str> {
        match self {
            Self::Stdio => None,
            Self::Http => Some("http"),
            Self::HttpJson => Some("http-json"),
            Self::Sse => Some("sse"),
        }
    }
}

/// A fake server that is yet to be put in a world.
#[derive(Clone, Default)]
#[must_use]
pub struct Fake {
    script: Script,
    shell: Option<String>,
    transport: Transport,
}

impl Fake {
    /// A server that offers nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// A server whose tools each answer with their own name.
    pub fn tools<'a>(names: impl IntoIterator<Item = &'a str>) -> Self {
        names
            .into_iter()
            .map(Item::tool)
            .fold(Self::new(), Self::with)
    }

    /// A server with one tool.
    pub fn tool(name: &str, steps: impl IntoIterator<Item = Step>) -> Self {
        Self::new().with(Item::tool(name).steps(steps))
    }

    /// The server that `fakemcp` is with no arguments.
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

    /// It speaks this revision alone. By default it speaks the four that have a handshake.
    pub fn revision(self, revision: Revision) -> Self {
        self.script(|script| (script.oldest, script.revision) = (Some(revision), revision))
    }

    /// It speaks every revision.
    pub fn dual_era(self) -> Self {
        self.script(|script| (script.oldest, script.revision) = (None, Revision::Jul2026))
    }

    /// On any transport but stdio, the world starts it and configures its `url`.
    pub fn over(mut self, transport: Transport) -> Self {
        self.transport = transport;
        self
    }

    /// Steps that run before any input is read.
    pub fn on_start(self, steps: impl IntoIterator<Item = Step>) -> Self {
        self.script(|script| script.on_start.extend(steps))
    }

    /// Steps that run first for a method. If they reply, the usual answer is left out.
    pub fn on(self, method: &str, steps: impl IntoIterator<Item = Step>) -> Self {
        self.script(|script| {
            script
                .on
                .entry(method.to_owned())
                .or_default()
                .extend(steps)
        })
    }

    /// Steps that run between the end of input and the exit.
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

    /// Launches it through `sh -c`, where `"$@"` is the server's own command.
    pub fn through_shell(mut self, script: &str) -> Self {
        self.shell = Some(script.to_owned());
        self
    }

    pub(crate) fn install(mut self, world: &World, place: &Upstream) -> Value {
        self.script.record = Some(place.record_file());
        self.script.gates = place.gates();
        let script = serde_json::to_vec(&self.script).expect("a script is JSON");
        let file = world.write(place.script_file(), script);
        let program = layout::fakemcp_path();
        if let Some(transport) = self.transport.listening_name() {
            let run = world
                .run(program)
                .args(["--transport", transport, "--script"]);
            let url = run.args([file]).spawn().read_line();
            world.write(place.url_file(), &url);
            return json!({"url": url});
        }
        match self.shell {
            Some(shell) => {
                json!({"command": "sh", "args": ["-c", shell, "sh", program, "--script", file]})
            }
            None => json!({"command": program, "args": ["--script", file]}),
        }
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
        Self::new(
            |script| &mut script.resources,
            &json!({"uri": uri, "name": uri}),
        )
    }

    pub fn template(template: &str) -> Self {
        let listing = json!({"uriTemplate": template, "name": template});
        Self::new(|script| &mut script.templates, &listing)
    }

    fn new(list: fn(&mut Script) -> &mut Vec<script::Item>, listing: &Value) -> Self {
        let scripted = script::Item {
            listing: raw(listing),
            steps: Vec::new(),
            hidden: false,
            completions: Default::default(),
            task: None,
        };
        Self { list, scripted }
    }

    /// Sets one field of its listing, such as `description` or `inputSchema`.
    pub fn field(self, key: &str, value: impl Into<Value>) -> Self {
        let mut listing = crate::process::parse_json(self.scripted.listing.get());
        listing[key] = value.into();
        self.listing(listing)
    }

    /// Replaces its whole listing, which is sent as written.
    pub fn listing(mut self, json: impl Display) -> Self {
        self.scripted.listing = raw(json);
        self
    }

    pub fn steps(mut self, steps: impl IntoIterator<Item = Step>) -> Self {
        self.scripted.steps.extend(steps);
        self
    }

    /// It answers with this text, in which `{name}` stands for an argument.
    pub fn text(self, text: &str) -> Self {
        self.steps([Step::Text(text.to_owned())])
    }

    /// The tool's steps run as a task, in the form of the client's revision.
    pub fn task(mut self, support: TaskSupport) -> Self {
        self.scripted.task = Some(support);
        self
    }

    /// It does not exist until a [`Step::Show`].
    pub fn hidden(mut self) -> Self {
        self.scripted.hidden = true;
        self
    }

    /// The values that completion offers for an argument.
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
