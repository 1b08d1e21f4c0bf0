//! Elicitation and sampling, between the server that asks and the client that answers.

use serde_json::Value;

use super::content::{sampled_block_for, text_block};
use crate::{Object, Question, Revision, content, method, to_json};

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
    Question {
        params,
        ..*question
    }
}

/// Undoes `question_for` in the answer of a client of this revision.
pub fn answer_from(revision: Revision, question: &Question, answer: Object) -> Object {
    if revision >= Revision::V2025_11_25 || *question.method != method::ELICIT {
        return answer;
    }
    let schema: Object = question.params.get("requestedSchema").unwrap_or_default();
    let fields: Object = schema.get("properties").unwrap_or_default();
    answer.map("content", |mut values| {
        for name in fields
            .keys()
            .filter(|name| fields.get(name).is_some_and(|f| is_list(&f)))
        {
            if let Some(text) = values.text(name) {
                let items = text
                    .split(',')
                    .map(str::trim)
                    .filter(|item| !item.is_empty());
                values.set(name, &Vec::from_iter(items));
            }
        }
        values
    })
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
            text_block(&Vec::from_iter(blocks.iter().map(text)).join("\n"))
        }
    };
    answer.with("content", &block)
}

fn sampled_blocks(revision: Revision, message: &Object) -> Vec<Object> {
    let blocks = message.get::<Vec<Object>>("content");
    let blocks = blocks.unwrap_or_else(|| Vec::from_iter(message.get("content")));
    blocks
        .into_iter()
        .map(|block| sampled_block_for(revision, block))
        .collect()
}

fn one_block_a_message(revision: Revision, params: Object) -> Object {
    let messages: Vec<Object> = params.get("messages").unwrap_or_default();
    let split = messages.iter().flat_map(|message| {
        let blocks = sampled_blocks(revision, message).into_iter();
        blocks.map(|block| message.clone().with("content", &block))
    });
    params.with("messages", &Vec::from_iter(split))
}

fn older_form(mut params: Object) -> Object {
    params.take("mode");
    params.map("requestedSchema", |schema| {
        schema.map("properties", |fields| {
            let names = Vec::from_iter(fields.keys().cloned());
            names
                .iter()
                .fold(fields, |fields, name| fields.map(name, older_field))
        })
    })
}

fn is_list(field: &Object) -> bool {
    field.get::<&str>("type") == Some("array")
}

/// 2025-06-18 titles its choices in `enumNames`, and has no field for several of them.
fn older_field(mut field: Object) -> Object {
    if is_list(&field) {
        let (values, _) = choices(&field.get("items").unwrap_or_default());
        let values = Vec::from_iter(values.iter().filter_map(Value::as_str)).join(", ");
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
    match schema
        .get::<Vec<Value>>("oneOf")
        .or_else(|| schema.get("anyOf"))
    {
        Some(options) => {
            let title = |option: &Value| option.get("title").unwrap_or(&option["const"]).clone();
            options
                .iter()
                .map(|option| (option["const"].clone(), title(option)))
                .unzip()
        }
        None => (schema.get("enum").unwrap_or_default(), Vec::new()),
    }
}
