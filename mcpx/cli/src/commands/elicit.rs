//! Commands on the queue of servers' questions, and how a question is shown.

use std::collections::HashSet;
use std::thread;
use std::time::Duration;

use mcpx_api::{Nothing, Question, QuestionStatus, Reply, ops};
use mcpx_wire::{Object, method};
use serde_json::Value;

use super::App;
use crate::arguments;
use crate::error::{Error, Result};
use crate::output::{self, shell_word};
use crate::tree::Elicit;

const WATCH_INTERVAL: Duration = Duration::from_millis(200);

impl App {
    pub(super) fn elicit(&self, command: Elicit) -> Result {
        let question = |id: &str| self.ask_about::<ops::GetQuestion>(&[id], &Nothing {});
        let settled = match command {
            Elicit::List => {
                let questions = self.ask::<ops::ListQuestions>(&Nothing {})?.questions;
                return self.format.list(&questions, "No open questions.", row);
            }
            Elicit::Show { id } => return self.format.show(&question(&id)?, |it| self.explain(it)),
            Elicit::Watch => return self.watch(),
            Elicit::Answer { id, values } => {
                let question = question(&id)?;
                let content = arguments::parse(&values, || Ok(schema_of(&question)))?;
                let content = content.and_then(|json| Object::open(&json));
                content
                    .iter()
                    .try_for_each(|it| require_known_fields(&question, it))?;
                self.settle(&id, "accept", content)?
            }
            Elicit::Decline { id } => self.settle(&id, "decline", None)?,
            Elicit::Cancel { id } => self.settle(&id, "cancel", None)?,
        };
        self.format.show(&settled, |settled| {
            let done = format!("Question {} is {}.", settled.id, settled.status.name());
            match &settled.task {
                Some(task) => format!(
                    "{done} For the call's result: {}",
                    self.command(&format!("task result {task}"))
                ),
                None => done,
            }
        })
    }

    pub(super) fn settle(
        &self,
        id: &str,
        action: &str,
        content: Option<Object>,
    ) -> Result<Question> {
        self.ask_about::<ops::SettleQuestion>(&[id, action], &Reply { content })
    }

    fn watch(&self) -> Result {
        let (mut client, mut seen) = (self.local.connect()?, HashSet::new());
        loop {
            let questions = client.ask::<ops::ListQuestions>(&Nothing {})?.questions;
            for question in questions
                .iter()
                .filter(|question| !seen.contains(&question.id))
            {
                self.format.show(question, |it| self.explain(it) + "\n")?;
            }
            seen = questions.into_iter().map(|question| question.id).collect();
            thread::sleep(WATCH_INTERVAL);
            // Watching must not bring back a daemon that its user has stopped.
            match self.local.reach()? {
                Some(next) if !output::has_lost_reader() => client = next,
                _ => return Ok(()),
            }
        }
    }

    /// A command line that reaches this same daemon.
    pub(super) fn command(&self, words: &str) -> String {
        let sources = &self.local.sources;
        match sources.files.first().filter(|_| sources.is_named) {
            Some(file) => format!(
                "mcpx {words} --config {}",
                shell_word(&file.path.to_string_lossy())
            ),
            None => format!("mcpx {words}"),
        }
    }

    /// The whole question and, while it is open, the commands that settle it.
    pub(super) fn explain(&self, question: &Question) -> String {
        let mut text = describe(question);
        if question.status == QuestionStatus::Open {
            let id = &question.id;
            let answer =
                self.command(format!("elicit answer {id} {}", placeholders(question)).trim_end());
            let decline = self.command(&format!("elicit decline {id}"));
            let cancel = self.command(&format!("elicit cancel {id}"));
            text += &format!("Answer:  {answer}\nDecline: {decline}\nCancel:  {cancel}\n");
        }
        text
    }
}

fn is_visit(question: &Question) -> bool {
    question.method == method::ELICIT.name && question.params.text("mode").as_deref() == Some("url")
}

pub(super) fn host_of(visit: &Object) -> String {
    output::inert(
        mcpx_wire::elicitation_host(visit)
            .as_deref()
            .unwrap_or("none"),
    )
}

pub(super) fn schema_of(question: &Question) -> Value {
    question.params.get("requestedSchema").unwrap_or_default()
}

/// Each field of a form with its schema, in the server's order.
pub(super) fn fields(question: &Question) -> Vec<(String, Object)> {
    let schema: Object = question.params.get("requestedSchema").unwrap_or_default();
    let fields: Object = schema.get("properties").unwrap_or_default();
    let field = |name: &String| (name.clone(), fields.get(name).unwrap_or_default());
    fields.keys().map(field).collect()
}

pub(super) fn is_required(schema: &Value, name: &str) -> bool {
    schema["required"]
        .as_array()
        .is_some_and(|names| names.contains(&name.into()))
}

/// An answer cannot be taken back, and a misspelt field would silently get its default.
fn require_known_fields(question: &Question, values: &Object) -> Result {
    let schema = schema_of(question);
    let is_checked = question.status == QuestionStatus::Open
        && schema["properties"].is_object()
        && schema["additionalProperties"].is_null();
    let is_unknown =
        |key: &&String| schema["properties"].get(*key).is_none() && !is_required(&schema, key);
    match values.keys().find(is_unknown).filter(|_| is_checked) {
        Some(key) => Err(Error::usage(format!(
            "the form has no field `{key}`; `elicit show {}` lists them",
            question.id
        ))),
        None => Ok(()),
    }
}

fn placeholders(question: &Question) -> String {
    if question.method != method::ELICIT.name {
        return r#"'{"role":"assistant","model":"NAME","content":{"type":"text","text":"TEXT"}}'"#
            .to_owned();
    }
    let (schema, mut fields) = (schema_of(question), fields(question));
    if fields.iter().any(|(name, _)| is_required(&schema, name)) {
        fields.retain(|(name, _)| is_required(&schema, name));
    }
    let words = fields
        .iter()
        .map(|(name, _)| shell_word(&format!("{name}=VALUE")));
    Vec::from_iter(words).join(" ")
}

fn row(question: &Question) -> [String; 3] {
    let about = question
        .params
        .text("message")
        .unwrap_or_else(|| question.method.clone());
    [
        question.id.clone(),
        question.server.clone(),
        output::summary(&about),
    ]
}

/// Every line that holds a server's text is indented, so that none can pass for one of mcpx's.
pub(super) fn describe(question: &Question) -> String {
    let mut lines = Vec::from_iter(question.params.text("message"));
    let schema = schema_of(question);
    for (name, field) in fields(question) {
        let need = if is_required(&schema, &name) {
            "required"
        } else {
            "optional"
        };
        lines.push(format!(
            "- {name} ({need}): {}",
            members(&field, &[]).join("; ")
        ));
    }
    let form: Object = question.params.get("requestedSchema").unwrap_or_default();
    lines.extend(members(
        &form,
        &["type", "properties", "required", "$schema"],
    ));
    for message in question
        .params
        .get::<Vec<Object>>("messages")
        .unwrap_or_default()
    {
        let text = message
            .get("content")
            .as_ref()
            .and_then(mcpx_wire::content::text);
        let content = text.unwrap_or_else(|| spell(&message, "content"));
        lines.push(format!("{}: {content}", spell(&message, "role")));
    }
    let shown = [
        "message",
        "messages",
        "requestedSchema",
        "mode",
        "elicitationId",
        "_meta",
    ];
    lines.extend(members(&question.params, &shown));

    let Question {
        id,
        server,
        method,
        status,
        ..
    } = question;
    let body = lines.iter().flat_map(|text| text.lines());
    let body: String = body
        .map(|line| format!("  {}\n", output::inert(line)))
        .collect();
    let host = is_visit(question).then(|| format!("Host:    {}\n", host_of(&question.params)));
    let host = host.unwrap_or_default();
    format!(
        "Question {id} from `{server}` ({method}, {}):\n{body}{host}",
        status.name()
    )
}

fn members(object: &Object, except: &[&str]) -> Vec<String> {
    let keys = object.keys().filter(|key| !except.contains(&key.as_str()));
    keys.map(|key| format!("{key}: {}", spell(object, key)))
        .collect()
}

fn spell(object: &Object, key: &str) -> String {
    let raw = || object.raw(key).map(ToString::to_string).unwrap_or_default();
    object.text(key).unwrap_or_else(raw)
}
