//! Whether an answer is one that its question allows.

use mcpx_wire::{Object, Question, Rule, method, rule};

use super::form::{self, FormError};

/// Refuses an answer that does not fit the form that was asked.
pub(super) const FORM_FITS: Rule = rule!("questions.answer-fits");
/// Refuses a sampling result that lacks a member which it must have.
pub(super) const SAMPLE_IS_WHOLE: Rule = rule!("sampling.result-fits");

const BLOCK_TYPES: &str = "text, image, audio, tool_use or tool_result";

#[derive(Debug, thiserror::Error)]
pub(super) enum AnswerError {
    #[error(transparent)]
    Form(#[from] FormError),
    /// A member, and what it must be.
    #[error("`{0}` must be {1}")]
    Member(&'static str, &'static str),
}

pub(super) fn check(question: &Question, answer: &Object) -> Result<(), AnswerError> {
    let (rule, verdict) = match *question.method {
        method::ELICIT => (FORM_FITS, check_elicited(question, answer)),
        method::SAMPLE => (SAMPLE_IS_WHOLE, check_sampled(answer)),
        _ => (FORM_FITS, check_roots(answer)),
    };
    let is_refused = rule.refuses(verdict.is_err());
    if is_refused { verdict } else { Ok(()) }
}

/// Adds to an accepted form the default of each field that it leaves out, unless that would
/// make the answer wrong, as `""` for an email address would.
pub(super) fn with_defaults(question: &Question, mut answer: Object) -> Object {
    let content = answer.raw("content");
    let values = content.map_or(Some(Object::new()), Object::open);
    let Some(mut values) = values.filter(|_| answer.get("action") == Some("accept")) else {
        return answer;
    };
    let schema: Object = question.params.get("requestedSchema").unwrap_or_default();
    let fields: Object = schema.get("properties").unwrap_or_default();
    let given = values.keys().count();
    for name in fields.keys() {
        let field: Object = fields.get(name).unwrap_or_default();
        let rules = || fields.get(name).unwrap_or_default();
        if let (None, Some(default)) = (values.raw(name), field.raw("default"))
            && default.get() != "null"
            && let value = field.get("default").unwrap_or_default()
            && form::broken_constraint(&rules(), &value).is_none()
        {
            values.set(name, default);
        }
    }
    if values.keys().count() > given {
        answer.set("content", &values);
    }
    answer
}

fn check_elicited(question: &Question, answer: &Object) -> Result<(), AnswerError> {
    match answer.get("action") {
        Some("accept") if !question.is_url_elicitation() => {
            let given = answer.raw("content").map(|_| answer.get("content"));
            let values: Option<Option<_>> = given.unwrap_or(Some(None));
            let values = values.ok_or(AnswerError::Member("content", "an object"))?;
            let schema = question.params.get("requestedSchema").unwrap_or_default();
            Ok(form::check(&schema, &values.unwrap_or_default())?)
        }
        Some("accept" | "decline" | "cancel") => Ok(()),
        _ => Err(AnswerError::Member("action", "accept, decline or cancel")),
    }
}

fn check_sampled(answer: &Object) -> Result<(), AnswerError> {
    if !matches!(answer.get("role"), Some("user" | "assistant")) {
        return Err(AnswerError::Member("role", "user or assistant"));
    }
    require_text(answer, "model")?;
    let blocks = answer.get::<Vec<Object>>("content");
    let blocks = blocks.or_else(|| answer.get("content").map(|block| vec![block]));
    let expected = "a content block, or a list of them";
    for block in blocks.ok_or(AnswerError::Member("content", expected))? {
        let members: &[&str] = match block.get("type") {
            Some("text") => &["text"],
            Some("image" | "audio") => &["data", "mimeType"],
            Some("tool_use") => &["id", "name"],
            Some("tool_result") => &["toolUseId"],
            _ => return Err(AnswerError::Member("type", BLOCK_TYPES)),
        };
        members
            .iter()
            .try_for_each(|member| require_text(&block, member))?;
    }
    Ok(())
}

fn check_roots(answer: &Object) -> Result<(), AnswerError> {
    let roots = answer.get::<Vec<Object>>("roots");
    let roots = roots.ok_or(AnswerError::Member("roots", "a list of objects"))?;
    roots.iter().try_for_each(|root| require_text(root, "uri"))
}

fn require_text(holder: &Object, member: &'static str) -> Result<(), AnswerError> {
    match holder.raw(member) {
        Some(json) if json.get().starts_with('"') => Ok(()),
        _ => Err(AnswerError::Member(member, "a string")),
    }
}
