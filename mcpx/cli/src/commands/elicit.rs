//! `elicit`: lists and answers servers' questions. It also formats a question for other commands.

use std::collections::HashSet;
use std::thread;
use std::time::Duration;

use mcpx_api::{Nothing, Question, QuestionStatus, Reply, ops};
use mcpx_wire::{Object, content, method};
use serde_json::Value;

use super::App;
use crate::arguments;
use crate::error::{Error, Result};
use crate::output::{self, shell_word};
use crate::tree::{Elicit, QuestionId};

const WATCH_INTERVAL: Duration = Duration::from_millis(200);
/// The keys of a form, and of a question, that are not printed as plain `key: value` lines.
const FORM_KEYS: &[&str] = &["type", "properties", "required", "$schema"];
const QUESTION_KEYS: &[&str] = &[
    "message",
    "messages",
    "requestedSchema",
    "mode",
    "elicitationId",
    "_meta",
];

impl App {
    pub(super) fn elicit(&self, command: Elicit) -> Result {
        let question = |id: &str| self.send_at::<ops::GetQuestion>(&[id], &Nothing {});
        let settled = match command {
            Elicit::List => {
                let questions = self.send::<ops::ListQuestions>(&Nothing {})?.questions;
                return self.list(&questions, "No open questions.", row);
            }
            Elicit::Show(QuestionId { id }) => {
                return self.show(&question(&id)?, |question| self.explain(question));
            }
            Elicit::Watch => return self.watch(),
            Elicit::Answer { id, values } => {
                let question = question(&id)?;
                let content = arguments::parse(&values, || Ok(schema_of(&question)))?;
                if let Some(content) = &content {
                    require_known_fields(&question, content)?;
                }
                self.settle(&id, "accept", content)?
            }
            Elicit::Decline(QuestionId { id }) => self.settle(&id, "decline", None)?,
            Elicit::Cancel(QuestionId { id }) => self.settle(&id, "cancel", None)?,
        };
        let mut text = format!("Question {} is {}.", settled.id, settled.status);
        if let Some(task) = &settled.task {
            let result = self.command_line(&format!("task result {task}"));
            text += &format!(" For the call's result: {result}");
        }
        self.show(&settled, |_| text)
    }

    pub(super) fn settle(
        &self,
        id: &str,
        action: &str,
        content: Option<Object>,
    ) -> Result<Question> {
        self.send_at::<ops::SettleQuestion>(&[id, action], &Reply { content })
    }

    fn watch(&self) -> Result {
        let (mut client, mut printed) = (self.context.connect()?, HashSet::new());
        loop {
            let questions = client.send::<ops::ListQuestions>(&Nothing {})?.questions;
            for question in questions.iter().filter(|open| !printed.contains(&open.id)) {
                self.show(question, |_| self.explain(question) + "\n")?;
            }
            printed = questions.into_iter().map(|question| question.id).collect();
            thread::sleep(WATCH_INTERVAL);
            // Watching must not bring back a daemon that its user has stopped.
            match self.context.try_open()? {
                Some(next) if !output::has_lost_reader() => client = next,
                _ => return Ok(()),
            }
        }
    }

    /// A command line that reaches this same daemon.
    pub(super) fn command_line(&self, words: &str) -> String {
        let sources = &self.context.sources;
        let Some(file) = sources.files.first().filter(|_| sources.is_named) else {
            return format!("mcpx {words}");
        };
        let file = shell_word(&file.path.to_string_lossy());
        format!("mcpx {words} --config {file}")
    }

    /// The whole question and, while it is open, the commands that settle it.
    pub(super) fn explain(&self, question: &Question) -> String {
        let mut text = describe(question);
        if question.status == QuestionStatus::Open {
            let id = &question.id;
            let answer = self
                .command_line(format!("elicit answer {id} {}", placeholders(question)).trim_end());
            let decline = self.command_line(&format!("elicit decline {id}"));
            let cancel = self.command_line(&format!("elicit cancel {id}"));
            text += &format!("Answer:  {answer}\nDecline: {decline}\nCancel:  {cancel}\n");
        }
        text
    }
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
    let names = schema["required"].as_array();
    names.is_some_and(|names| names.contains(&name.into()))
}

/// Refuses a field that the form lacks. An answer is final, and a misspelt field would be ignored.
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

/// The arguments of `elicit answer`, with a placeholder for each value.
fn placeholders(question: &Question) -> String {
    if question.method != method::ELICIT.name {
        return r#"'{"role":"assistant","model":"NAME","content":{"type":"text","text":"TEXT"}}'"#
            .to_owned();
    }
    let (schema, mut fields) = (schema_of(question), fields(question));
    if fields.iter().any(|(name, _)| is_required(&schema, name)) {
        fields.retain(|(name, _)| is_required(&schema, name));
    }
    let pair = |(name, _): &(String, _)| shell_word(&format!("{name}=VALUE"));
    output::join(fields.iter().map(pair), " ")
}

fn row(question: &Question) -> [String; 3] {
    let message = question.params.text("message");
    let about = output::summary(message.as_ref().unwrap_or(&question.method));
    [question.id.clone(), question.server.clone(), about]
}

/// The question as text. A server's lines are indented, so that none can pass for one of mcpx's.
pub(super) fn describe(question: &Question) -> String {
    let (params, schema) = (&question.params, schema_of(question));
    let mut lines: Vec<_> = params.text("message").into_iter().collect();
    for (name, field) in fields(question) {
        let is_needed = is_required(&schema, &name);
        let need = if is_needed { "required" } else { "optional" };
        let details = members(&field, &[]).join("; ");
        lines.push(format!("- {name} ({need}): {details}"));
    }
    let form: Object = params.get("requestedSchema").unwrap_or_default();
    lines.extend(members(&form, FORM_KEYS));
    for message in params.get::<Vec<Object>>("messages").unwrap_or_default() {
        let text = message.get("content").as_ref().and_then(content::text);
        let content = text.unwrap_or_else(|| plain_text(&message, "content"));
        lines.push(format!("{}: {content}", plain_text(&message, "role")));
    }
    lines.extend(members(params, QUESTION_KEYS));

    let (id, server, method) = (&question.id, &question.server, &question.method);
    let status = question.status.to_string();
    let mut text = format!("Question {id} from `{server}` ({method}, {status}):\n");
    for line in lines.iter().flat_map(|text| text.lines()) {
        text += &format!("  {}\n", output::inert(line));
    }
    if method == method::ELICIT.name && params.text("mode").as_deref() == Some("url") {
        let host = mcpx_wire::elicitation_host(params).unwrap_or_else(|| "none".into());
        text += &format!("Host:    {}\n", output::inert(&host));
    }
    text
}

fn members(object: &Object, except: &[&str]) -> Vec<String> {
    let keys = object.keys().filter(|key| !except.contains(&key.as_str()));
    keys.map(|key| format!("{key}: {}", plain_text(object, key)))
        .collect()
}

fn plain_text(object: &Object, key: &str) -> String {
    let raw = || object.raw(key).map(ToString::to_string).unwrap_or_default();
    object.text(key).unwrap_or_else(raw)
}
