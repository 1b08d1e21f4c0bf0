//! Whether an answer is one that its question allows.

use mcpx_wire::question::{blocks_of, of_type};
use mcpx_wire::{Object, Question, Rule, method};
use percent_encoding::percent_decode_str;

use super::form;

pub(super) const FORM_FITS: Rule = Rule("questions.answer-fits");
pub(super) const SAMPLE_IS_WHOLE: Rule = Rule("sampling.result-fits");

pub(super) fn check(question: &Question, answer: &Object) -> Result<(), String> {
    let (rule, verdict) = match *question.method {
        method::ELICIT => (FORM_FITS, check_elicited(question, answer)),
        method::SAMPLE => (SAMPLE_IS_WHOLE, check_sampled(question, answer)),
        _ => (FORM_FITS, check_roots(answer)),
    };
    enforce(rule, verdict)
}

fn enforce(rule: Rule, verdict: Result<(), String>) -> Result<(), String> {
    if rule.refuses(verdict.is_err()) {
        verdict
    } else {
        Ok(())
    }
}

/// An accepted form gets the default of each field that it leaves out, unless that default would
/// make the answer wrong, as `""` for an email address would.
pub(super) fn with_defaults(question: &Question, mut answer: Object) -> Object {
    let values = answer
        .raw("content")
        .map_or(Some(Object::new()), Object::open);
    let Some(mut values) = values.filter(|_| answer.get("action") == Some("accept")) else {
        return answer;
    };
    let schema: Object = question.params.get("requestedSchema").unwrap_or_default();
    let fields: Object = schema.get("properties").unwrap_or_default();
    let given = values.keys().count();
    for name in fields.keys() {
        let field: Object = fields.get(name).unwrap_or_default();
        if let (None, Some(default)) = (values.raw(name), field.raw("default"))
            && default.get() != "null"
            && form::fits(
                &fields.get(name).unwrap_or_default(),
                &field.get("default").unwrap_or_default(),
            )
        {
            values.set(name, default);
        }
    }
    if values.keys().count() > given {
        answer.set("content", &values);
    }
    answer
}

fn check_elicited(question: &Question, answer: &Object) -> Result<(), String> {
    match answer.get("action") {
        Some("accept") if !question.is_url_elicitation() => {
            let values = match answer.raw("content") {
                Some(_) => answer
                    .get::<Option<_>>("content")
                    .ok_or("`content` must be an object")?,
                None => None,
            };
            let schema = question.params.get("requestedSchema").unwrap_or_default();
            form::check(&schema, &values.unwrap_or_default())
        }
        Some("accept" | "decline" | "cancel") => Ok(()),
        _ => Err("`action` must be accept, decline or cancel".to_owned()),
    }
}

fn check_sampled(question: &Question, answer: &Object) -> Result<(), String> {
    let blocks = blocks_of(answer)?;
    require_text(answer, "model")?;
    for block in &blocks {
        let members: &[&str] = match block.get("type") {
            Some("text") => &["text"],
            Some("image" | "audio") => &["data", "mimeType"],
            Some("tool_use") => &["id", "name"],
            Some("tool_result") => &["toolUseId"],
            _ => {
                return Err(
                    "a block's `type` must be text, image, audio, tool_use or tool_result"
                        .to_owned(),
                );
            }
        };
        members
            .iter()
            .try_for_each(|member| require_text(block, member))?;
    }
    let choice: Object = question.params.get("toolChoice").unwrap_or_default();
    let uses_a_tool = of_type(&blocks, "tool_use").next().is_some();
    // A model that was cut short has had no chance to.
    let is_complete = matches!(answer.get("stopReason"), None | Some("endTurn" | "toolUse"));
    match choice.get("mode") {
        Some("none") if uses_a_tool => Err("`toolChoice` forbids the use of a tool".to_owned()),
        Some("required") if is_complete && !uses_a_tool => {
            Err("`toolChoice` requires the use of a tool".to_owned())
        }
        _ => Ok(()),
    }
}

fn check_roots(answer: &Object) -> Result<(), String> {
    let roots: Vec<Object> = answer
        .get("roots")
        .ok_or("`roots` must be a list of objects")?;
    for root in roots {
        let uri = root.text("uri").ok_or("`uri` must be a string")?;
        // Parsers of URLs drop tabs and line breaks, and spaces at the end.
        let plain = uri.trim_end().replace(char::is_control, "");
        let plain = percent_decode_str(&plain).decode_utf8_lossy();
        if !uri.starts_with("file://") {
            return Err(format!("the root `{uri}` must be a file:// URI"));
        }
        if plain.split(['/', '\\', '?', '#']).any(|part| part == "..") {
            return Err(format!("the root `{uri}` must have no `..` in its path"));
        }
    }
    Ok(())
}

/// The answers to a server's own round come without their questions, so only what holds for any
/// list of roots and for any message is checked.
pub(crate) fn check_passed_on(answers: &Object) -> Result<(), String> {
    for answer in answers.keys().filter_map(|key| answers.get::<Object>(key)) {
        if answer.raw("roots").is_some() {
            enforce(FORM_FITS, check_roots(&answer))?;
        } else if answer.raw("model").is_some() {
            enforce(SAMPLE_IS_WHOLE, blocks_of(&answer).map(drop))?;
        }
    }
    Ok(())
}

fn require_text(holder: &Object, member: &str) -> Result<(), String> {
    let text = holder
        .raw(member)
        .filter(|json| json.get().starts_with('"'));
    text.map(drop)
        .ok_or_else(|| format!("`{member}` must be a string"))
}
