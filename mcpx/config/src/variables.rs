//! `${NAME}`, `${env:NAME}` and `${NAME:-default}` in config strings. `$${` is a literal `${`.

use std::env;

use serde_json::Value;

/// The names that stand for the caller's project, and for the last part of its path.
pub(crate) const WORKSPACE: &str = "workspaceFolder";
pub(crate) const WORKSPACE_NAME: &str = "workspaceFolderBasename";

/// Variables or headers, each with its value.
pub(crate) type Pairs = Vec<(String, String)>;

/// Why a string cannot be expanded.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum VariableError {
    #[error("`${{` is never closed; write `$${{` for the text itself")]
    Unclosed,
    #[error("the variable `{0}` is not set")]
    Unset(String),
    #[error(
        "`${{{0}}}` is the caller's project, and this caller named none; send the header X-Mcpx-Cwd"
    )]
    NoProject(String),
}

/// What to write in a file, for its strings to expand to those of `value`.
pub(crate) fn escape(value: Value) -> Value {
    let member = |(key, value)| (key, escape(value));
    match value {
        Value::String(text) => text.replace("${", "$${").into(),
        Value::Array(items) => items.into_iter().map(escape).collect(),
        Value::Object(members) => members.into_iter().map(member).collect(),
        other => other,
    }
}

/// Expands text from this process's variables, for values that all callers share.
pub(crate) fn expand(text: &str) -> Result<String, VariableError> {
    expand_with(text, |name| env::var(name).ok())
}

/// Each variable that the text takes a value from, with that value.
pub(crate) fn used_by(text: &str, lookup: impl Fn(&str) -> Option<String>) -> Pairs {
    let mut used = Vec::new();
    let _ = expand_with(text, |name| {
        used.extend(lookup(name).map(|value| (name.to_owned(), value)));
        Some(String::new())
    });
    used
}

pub(crate) fn expand_with(
    text: &str,
    mut lookup: impl FnMut(&str) -> Option<String>,
) -> Result<String, VariableError> {
    let mut expanded = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once("${") {
        expanded += before;
        if before.ends_with('$') {
            expanded.push('{');
            rest = after;
            continue;
        }
        let (reference, after) = after.split_once('}').ok_or(VariableError::Unclosed)?;
        let reference = reference.strip_prefix("env:").unwrap_or(reference);
        expanded += &match reference.split_once(":-") {
            Some((name, default)) => lookup(name)
                .filter(|value| !value.is_empty())
                .unwrap_or_else(|| default.to_owned()),
            None => lookup(reference).ok_or_else(|| VariableError::Unset(reference.to_owned()))?,
        };
        rest = after;
    }
    Ok(expanded + rest)
}

/// Whether it has only ASCII letters, digits and these marks.
pub(crate) fn is_made_of(text: &str, marks: &str) -> bool {
    let fits = |c: char| c.is_ascii_alphanumeric() || marks.contains(c);
    text.chars().all(fits)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::expand_with;

    #[test]
    fn each_form_expands_and_a_missing_variable_is_named() {
        let expand = |text| expand_with(text, |name| (name == "A").then(|| "1".to_owned()));
        assert_eq!(
            expand("${A} ${env:A} ${A:-x} ${B:-x} $A").unwrap(),
            "1 1 1 x $A"
        );
        assert!(expand("${B}").unwrap_err().to_string().contains("`B`"));
        assert!(expand("${A").is_err());
    }

    proptest! {
        #![proptest_config(mcpx_fuzz::seeded())]

        #[test]
        fn escaped_text_and_values_are_never_expanded(text in "[$aé{}:-]{0,12}") {
            let escaped = expand_with(&text.replace("${", "$${"), |_| None);
            prop_assert_eq!(escaped, Ok(text.clone()));
            prop_assert_eq!(expand_with("${V}", |_| Some(text.clone())), Ok(text));
        }
    }
}
