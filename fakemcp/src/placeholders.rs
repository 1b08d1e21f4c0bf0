//! `{name}` placeholders: filling them in a step's text, and reading them out of a URI.

use std::collections::BTreeMap;

pub(crate) type Values = BTreeMap<String, String>;

/// Replaces each placeholder that has a value, and leaves other braces alone.
pub(crate) fn fill(text: &str, values: &Values) -> String {
    let mut pieces = text.split('{');
    let mut filled = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let known = piece
            .split_once('}')
            .and_then(|(name, rest)| Some([values.get(name)?.as_str(), rest]));
        filled.extend(known.unwrap_or(["{", piece]));
    }
    filled
}

/// The values that would turn a simple URI template into `uri`.
pub(crate) fn extract(template: &str, uri: &str) -> Option<Values> {
    let Some((prefix, rest)) = template.split_once('{') else {
        return (template == uri).then(Values::new);
    };
    let (name, template) = rest.split_once('}')?;
    let uri = uri.strip_prefix(prefix)?;
    (1..=uri.len()).find_map(|end| {
        let (value, uri) = uri.split_at_checked(end)?;
        let mut values = extract(template, uri)?;
        values.insert(name.to_owned(), value.to_owned());
        Some(values)
    })
}
