//! The arguments, variables and headers of a registry entry, and what the user must supply for them.

use mcpx_wire::value::{items, text};
use serde_json::{Value, json};

use crate::credentials;
use crate::hosts::text::{Text, escape, input_variable, is_variable_name};
use crate::hosts::{Fields, SkipReason};

#[derive(Default)]
pub(super) struct Inputs {
    pub(super) server: String,
    pub(super) notes: Vec<String>,
    /// The optional variables, which the server gets if its caller has them.
    pub(super) optional: Vec<String>,
}

fn is_required(input: &Value) -> bool {
    input["isRequired"] == true
}

/// What the publisher has fixed, or else proposes. A published secret can only be an example.
fn given(input: &Value) -> Option<&str> {
    let mut texts = [&input["value"], &input["default"]].into_iter().map(text);
    let is_example = |text: &str| input["isSecret"] == true && placeholders(text).next().is_none();
    texts.find(|text| !text.is_empty() && !is_example(text))
}

/// The names in `{name}`.
fn placeholders(template: &str) -> impl Iterator<Item = &str> {
    let rests = template.split('{').skip(1);
    let names = rests.filter_map(|rest| Some(rest.split_once('}')?.0));
    names.filter(|name| is_variable_name(&name.replace(['-', '.', ' '], "_")))
}

/// The input, with a variable for each placeholder that it leaves undescribed. Many publishers
/// write `Bearer {key}` and no more. Outside a credential, `${NAME}` stays text.
pub(super) fn with_placeholders(input: &Value, template: &str, is_credential: bool) -> Value {
    let mut input = input.clone();
    let is_text = |name: &&str| !is_credential && template.contains(&format!("${{{name}}}"));
    for name in placeholders(template).filter(|name| !is_text(name)) {
        let can_hold = input["variables"].is_object() || input["variables"].is_null();
        if can_hold && input.is_object() && input["variables"][name].is_null() {
            input["variables"][name] = json!({});
        }
    }
    input
}

impl Inputs {
    /// The words of a list of arguments. A runner's option that names no value is a switch.
    pub(super) fn arguments(&mut self, list: &Value, are_runners: bool) -> Vec<String> {
        let mut words = Vec::new();
        for (argument, place) in items(list).zip(1..) {
            let option = Some(text(&argument["name"])).filter(|_| argument["type"] == "named");
            let hint = argument["valueHint"].as_str();
            let unnamed = format!("argument {place}");
            let label = option.or(hint).unwrap_or(&unnamed);
            let is_switch = given(argument).is_none()
                && hint.is_none()
                && match argument["format"].as_str() {
                    Some("boolean") => is_required(argument),
                    None => are_runners && (is_required(argument) || label.len() == 2),
                    Some(_) => false,
                };
            if let (Some(option), true) = (option, is_switch) {
                words.push(escape(option));
                continue;
            }
            let value = match argument["isSecret"] == true {
                true => self.named_value(argument, label),
                false => self.value(argument, label),
            };
            match (option.map(escape), value) {
                (_, None) => {}
                // On its own, this value would be read as another option.
                (Some(name), Some(value)) if name.starts_with("--") && value.starts_with('-') => {
                    words.push(format!("{name}={value}"));
                }
                (option, Some(value)) => words.extend(option.into_iter().chain([value])),
            }
        }
        words
    }

    /// The entry's `env`, and the names of all the variables that the server takes.
    pub(super) fn environment(
        &mut self,
        list: &Value,
    ) -> Result<(Fields, Vec<String>), SkipReason> {
        let (mut env, mut names) = (Fields::new(), Vec::new());
        for variable in items(list) {
            let name = text(&variable["name"]);
            if name.starts_with('-') || !is_variable_name(&name.replace(['-', '.'], "_")) {
                let (text, what) = (name.to_owned(), "name for a variable");
                return Err(SkipReason::InvalidName { text, what });
            }
            names.push(name.to_owned());
            let value = match (given(variable), is_variable_name(name)) {
                (None, true) if is_required(variable) => {
                    self.note(format!("set {name}"), variable);
                    Some(format!("${{{name}}}"))
                }
                (None, true) => {
                    self.note(format!("optional: set {name}"), variable);
                    self.optional.push(name.to_owned());
                    None
                }
                _ => self.named_value(variable, name),
            };
            env.extend(value.map(|value| (name.to_owned(), value.into())));
        }
        Ok((env, names))
    }

    pub(super) fn headers(&mut self, list: &Value) -> Fields {
        let header = |header: &Value| {
            let name = text(&header["name"]);
            let mut value = self.named_value(header, name)?;
            // An example still shows which scheme the credential goes with.
            let example = [&header["value"], &header["default"]].map(text).concat();
            if given(header).is_none() && example.starts_with("Bearer ") {
                value.insert_str(0, "Bearer ");
            }
            Some((name.to_owned(), value.into()))
        };
        items(list).filter_map(header).collect()
    }

    /// The value of a header or a variable, whose name may mark it as a credential.
    fn named_value(&mut self, input: &Value, name: &str) -> Option<String> {
        let template = given(input).unwrap_or_default();
        let is_credential = input["isSecret"] == true || credentials::sounds_secret(name);
        let mut input = with_placeholders(input, template, is_credential);
        if is_credential && !template.is_empty() {
            input["value"] = template.replace("${", "{").into();
        }
        self.value(&input, name)
    }

    /// The text for an input, or `None` for an optional one that the user would have to fill.
    fn value(&mut self, input: &Value, label: &str) -> Option<String> {
        let variables = &input["variables"];
        let is_open = |input: &Value| given(input).is_none();
        let mut parts = variables.as_object().into_iter().flat_map(Fields::values);
        let is_wanted = is_required(input) || parts.clone().any(is_required);
        match given(input) {
            Some(template) if is_wanted || !parts.any(is_open) => {
                Some(self.fill(template, variables))
            }
            None if is_wanted => Some(format!("${{{}}}", self.ask(label, input))),
            _ => {
                self.note(format!("optional, and left out: `{label}`"), input);
                None
            }
        }
    }

    /// Replaces each `{name}` that `variables` describes. All else stays text.
    pub(super) fn fill(&mut self, template: &str, variables: &Value) -> String {
        let (mut out, mut rest) = (Text::default(), template);
        while let Some((before, after)) = rest.split_once('{') {
            out.literal(before);
            let end = after.find(['{', '}']);
            let end = end.filter(|end| after[*end..].starts_with('}'));
            let name = end.map(|end| &after[..end]);
            let Some((name, variable)) = name.and_then(|it| Some((it, variables.get(it)?))) else {
                out.literal("{");
                rest = after;
                continue;
            };
            match given(variable) {
                Some(value) => out.literal(value),
                None => out.variable(&self.ask(name, variable), None),
            }
            rest = &after[name.len() + 1..];
        }
        out.literal(rest);
        out.finish()
    }

    /// Names a variable for the user to set, so that no publisher can pick one of the user's.
    fn ask(&mut self, label: &str, input: &Value) -> String {
        let variable = input_variable(&format!("{} {label}", self.server));
        self.note(format!("set {variable} for `{label}`"), input);
        variable
    }

    fn note(&mut self, mut note: String, input: &Value) {
        let about = text(&input["description"]).split_whitespace();
        let about = about.collect::<Vec<_>>().join(" ");
        if !about.is_empty() {
            note += &format!(": {about}");
        }
        let choices: Vec<_> = items(&input["choices"]).map(text).collect();
        if !choices.is_empty() {
            note += &format!(" (one of {})", choices.join(", "));
        }
        self.notes.push(note);
    }
}
