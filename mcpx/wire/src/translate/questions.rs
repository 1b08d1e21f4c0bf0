//! Elicitation and sampling, between the server that asks and the client that answers.

use serde_json::Value;

use super::content::sampled_block_for;
use crate::json::{Object, to_json};
use crate::question::Question;
use crate::revision::Revision;
use crate::{content, method};

/// The question as a client of this revision takes it. `id` serves where a URL needs one.
pub fn question_for(revision: Revision, question: &Question, id: &str) -> Question {
    let mut params = question.params.clone();
    // The gateway declares no tasks as a client, so a server's wish for one is its own affair.
    params.take("task");
    if question.is_url_elicitation() {
        let own = params.take("elicitationId");
        if !revision.is_modern() {
            params.set("elicitationId", &own.unwrap_or_else(|| to_json(id)));
        }
    } else if revision < Revision::V2025_11_25 {
        params = match *question.method {
            method::ELICIT => older_form(params),
            method::SAMPLE => one_block_a_message(revision, params),
            _ => params,
        };
    }
    let method = question.method;
    Question { method, params }
}

/// Undoes `question_for` in the answer of a client of this revision.
pub fn answer_from(revision: Revision, question: &Question, answer: Object) -> Object {
    if revision >= Revision::V2025_11_25 || *question.method != method::ELICIT {
        return answer;
    }
    let schema: Object = question.params.get("requestedSchema").unwrap_or_default();
    let fields: Object = schema.get("properties").unwrap_or_default();
    answer.map("content", |mut values| {
        for name in fields.keys() {
            let list = fields.get::<Object>(name).filter(is_list);
            if let (Some(list), Some(text)) = (list, values.text(name)) {
                let (allowed, _) = choices(&list.get("items").unwrap_or_default());
                values.set(name, &split_choices(&text, &allowed));
            }
        }
        values
    })
}

/// Splits at commas, but not at those inside one of the `allowed`.
fn split_choices<'a>(text: &'a str, allowed: &[Value]) -> Vec<&'a str> {
    let (mut items, mut rest) = (Vec::new(), text.trim_start());
    while !rest.is_empty() {
        let is_next = |choice: &&str| {
            let after = rest.strip_prefix(*choice).map(str::trim_start);
            after.is_some_and(|after| after.is_empty() || after.starts_with(','))
        };
        let next = allowed.iter().filter_map(Value::as_str).filter(is_next);
        let known = next.map(str::len).max().unwrap_or(0);
        let end = rest[known..].find(',').map_or(rest.len(), |at| known + at);
        items.extend(Some(rest[..end].trim_end()).filter(|item| !item.is_empty()));
        rest = rest.get(end + 1..).unwrap_or_default().trim_start();
    }
    items
}

/// The answer as a server of this revision takes it.
pub fn answer_for(revision: Revision, question: &Question, answer: Object) -> Object {
    if revision >= Revision::V2025_11_25 || *question.method != method::SAMPLE {
        return answer;
    }
    let mut blocks = sampled_blocks(revision, &answer);
    let block = match blocks.len() {
        1 => blocks.remove(0),
        _ => {
            let text = |block| content::text(block).unwrap_or_else(|| to_json(block).to_string());
            content::text_block(&blocks.iter().map(text).collect::<Vec<_>>().join("\n"))
        }
    };
    answer.with("content", &block)
}

fn sampled_blocks(revision: Revision, message: &Object) -> Vec<Object> {
    let blocks = message.get::<Vec<Object>>("content");
    let blocks = blocks.unwrap_or_else(|| Vec::from_iter(message.get("content")));
    let translate = |block| sampled_block_for(revision, block);
    blocks.into_iter().map(translate).collect()
}

fn one_block_a_message(revision: Revision, params: Object) -> Object {
    let messages: Vec<Object> = params.get("messages").unwrap_or_default();
    let split = messages.iter().flat_map(|message| {
        let blocks = sampled_blocks(revision, message).into_iter();
        blocks.map(|block| message.clone().with("content", &block))
    });
    params.with("messages", &split.collect::<Vec<_>>())
}

fn older_form(mut params: Object) -> Object {
    params.take("mode");
    params.map("requestedSchema", |schema| {
        schema.map("properties", |fields| fields.map_members(older_field))
    })
}

fn is_list(field: &Object) -> bool {
    field.get::<&str>("type") == Some("array")
}

/// A form's field for 2025-06-18, which has `enumNames` for titles and no multiple choice.
fn older_field(mut field: Object) -> Object {
    if is_list(&field) {
        let (values, _) = choices(&field.get("items").unwrap_or_default());
        let values: Vec<_> = values.iter().filter_map(Value::as_str).collect();
        let values = values.join(", ");
        let own = field.text("description").unwrap_or_default();
        let description = format!("{own} Any of these, with commas between: {values}");
        let mut text = Object::new().with("type", "string");
        if let Some(title) = field.raw("title") {
            text.set("title", title);
        }
        return text.with("description", description.trim());
    }
    if field.raw("oneOf").is_some() {
        let (values, titles) = choices(&field);
        field.take("oneOf");
        return field.with("enum", &values).with("enumNames", &titles);
    }
    field
}

/// The values that a schema allows, and their titles.
fn choices(schema: &Object) -> (Vec<Value>, Vec<Value>) {
    let options = schema.get::<Vec<Value>>("oneOf");
    match options.or_else(|| schema.get("anyOf")) {
        Some(options) => {
            let title = |option: &Value| option.get("title").unwrap_or(&option["const"]).clone();
            let choice = |option: &Value| (option["const"].clone(), title(option));
            options.iter().map(choice).unzip()
        }
        None => (schema.get("enum").unwrap_or_default(), Vec::new()),
    }
}
