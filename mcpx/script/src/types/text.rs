//! Escapes a server's text as TypeScript names, literals and comments, so that none becomes code.

use std::fmt::Write;

use crate::names::identifier;

/// The other characters at which TypeScript ends a line.
const SEPARATORS: [char; 3] = ['\u{85}', '\u{2028}', '\u{2029}'];

/// A name as a member of a type.
pub fn member(name: &str) -> String {
    // `new(…)` would be a constructor.
    if identifier(name) == name && name != "new" {
        return name.to_owned();
    }
    string(name)
}

pub(super) fn string(text: &str) -> String {
    literal(mcpx_wire::to_json(text).get())
}

/// A JSON string, number, boolean or null as a TypeScript literal.
pub(super) fn literal(json: &str) -> String {
    let mut text = String::new();
    for character in json.chars() {
        if character.is_control() || SEPARATORS.contains(&character) {
            let _ = write!(text, "\\u{:04x}", u32::from(character));
        } else {
            text.push(character);
        }
    }
    text
}

/// A doc comment on lines of its own, or nothing.
pub(super) fn comment(about: &str, indent: &str) -> String {
    let is_unprintable = |c: char| c != '\n' && (c.is_control() || SEPARATORS.contains(&c));
    let about = about
        .replace(is_unprintable, " ")
        .replace("*/", "*\\/")
        // The compiler obeys `@ts-expect-error` and its kin.
        .replace("@ts-", "\\@ts-");
    match about.trim().lines().map(str::trim_end).collect::<Vec<_>>()[..] {
        [] => String::new(),
        [line] => format!("{indent}/** {line} */\n"),
        ref lines => {
            let lines = lines.iter().map(|line| format!("{indent} * {line}"));
            let lines: String = lines.map(|line| format!("{}\n", line.trim_end())).collect();
            format!("{indent}/**\n{lines}{indent} */\n")
        }
    }
}
