//! Checks a call's arguments against their declarations, and makes a command line of them.

use mcpx_config::{AdapterParam, AdapterTool, ParamType};
use mcpx_wire::{Json, Object, Rule, rule, to_json, whole_number};
use serde_json::Value;

use crate::tool::{ArgumentError, refuse, unknown_argument};

/// Refuses an adapter's argument that is unknown, missing or does not fit its parameter.
pub(crate) const ARGUMENTS: Rule = rule!("adapter.arguments");
/// Refuses a positional value that the program would take for an option.
pub(crate) const NO_OPTIONS: Rule = rule!("adapter.no-options");
/// Refuses a positional value that follows one which was left out.
pub(crate) const NO_GAPS: Rule = rule!("adapter.no-gaps");

pub(super) struct Invocation {
    /// The tool's own arguments, then the flags, then the positional values.
    pub(super) args: Vec<String>,
    pub(super) input: String,
}

impl Invocation {
    pub(super) fn of(tool: &AdapterTool, given: &Object) -> Result<Self, ArgumentError> {
        let names: Vec<_> = tool.params.iter().map(|param| &*param.name).collect();
        refuse(ARGUMENTS, unknown_argument(given, &names))?;
        let (mut args, mut positional, mut input) = (tool.args.clone(), Vec::new(), String::new());
        let mut gap = None;
        for param in &tool.params {
            let name = &param.name;
            let is_positional = param.flag.is_none() && tool.stdin.as_ref() != Some(name);
            let own = given.get::<Option<Json>>(name).flatten();
            let is_callers = own.is_some() && param.choices.is_empty();
            let Some(value) = own.or_else(|| param.default.as_ref().map(to_json)) else {
                let missing = || ArgumentError::Missing(name.clone());
                refuse(ARGUMENTS, param.is_required.then(missing))?;
                gap = gap.or(is_positional.then_some(name));
                continue;
            };
            let words = words(param, value)?;
            match gap.filter(|_| is_positional) {
                None if is_positional && words.is_empty() => gap = Some(name),
                Some(absent) if NO_GAPS.refuses(!words.is_empty()) => {
                    let problem = format!("is missing, and the program would take `{name}` for it");
                    return Err(ArgumentError::invalid(absent, problem));
                }
                _ => {}
            }
            if tool.stdin.as_ref() == Some(name) {
                let ending = if param.repeats { "\n" } else { "" };
                input = words.into_iter().map(|word| word + ending).collect();
                continue;
            }
            for word in words {
                if word.contains('\0') {
                    return Err(ArgumentError::invalid(name, "cannot hold a NUL character"));
                }
                match &param.flag {
                    Some(flag) if param.kind == ParamType::Boolean && !flag.ends_with('=') => {
                        args.extend((word == "true").then(|| flag.clone()));
                    }
                    Some(flag) if flag.ends_with('=') => args.push(format!("{flag}{word}")),
                    Some(flag) => args.extend([flag.clone(), word]),
                    None if is_callers && !tool.has_end_of_options => {
                        positional.push(no_option(name, word)?);
                    }
                    None => positional.push(word),
                }
            }
        }
        if tool.has_end_of_options && !positional.is_empty() {
            args.push("--".to_owned());
        }
        args.append(&mut positional);
        Ok(Self { args, input })
    }
}

/// Refuses a word that looks like an option. Not every program knows `--`, so nothing but a refusal
/// is safe with all of them.
fn no_option(name: &str, word: String) -> Result<String, ArgumentError> {
    if NO_OPTIONS.refuses(word.starts_with('-') && word != "-") {
        let problem = "cannot begin with `-`, since the program would take it for an option; \
                       write a file's name as ./NAME, or declare the tool with `endOfOptions`";
        return Err(ArgumentError::invalid(name, problem));
    }
    Ok(word)
}

fn words(param: &AdapterParam, value: Json) -> Result<Vec<String>, ArgumentError> {
    let (name, kind) = (&param.name, param.kind.name());
    let container = if param.repeats { "an array " } else { "" };
    let mistyped = || ArgumentError::invalid(name, format!("must be {container}of type {kind}"));
    let items: Vec<Json> = match param.repeats {
        true => serde_json::from_str(value.get()).map_err(|_| mistyped())?,
        false => vec![value],
    };
    if ARGUMENTS.refuses(items.is_empty() && param.is_required) {
        return Err(ArgumentError::Missing(name.clone()));
    }
    let word = |item: Json| {
        // It may nest deeper than a `Value` can.
        let takes_any_object = param.kind == ParamType::Object && param.choices.is_empty();
        if takes_any_object && item.get().starts_with('{') {
            return Ok(item.get().to_owned());
        }
        let value: Value = serde_json::from_str(item.get()).map_err(|_| mistyped())?;
        refuse(ARGUMENTS, (!param.kind.fits(&value)).then(mistyped))?;
        let is_same = |choice: &Value| {
            *choice == value || (choice.is_number() && choice.as_f64() == value.as_f64())
        };
        let is_chosen = param.choices.is_empty() || param.choices.iter().any(is_same);
        let choices =
            || ArgumentError::invalid(name, format!("must be one of {}", to_json(&param.choices)));
        refuse(ARGUMENTS, (!is_chosen).then(choices))?;
        // A number keeps its digits, however many.
        Ok(match (value, whole_number(&item)) {
            (Value::String(text), _) => text,
            (_, Some(whole)) if param.kind == ParamType::Integer => whole.to_string(),
            _ => item.get().to_owned(),
        })
    };
    items.into_iter().map(word).collect()
}
