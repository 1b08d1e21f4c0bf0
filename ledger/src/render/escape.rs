//! Keeps names and reasons as text, whatever they are written into.

/// One line with no control characters, which could move the cursor or start a CI command.
pub fn terminal(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_control() {
            line.extend(character.escape_default());
        } else {
            line.push(character);
        }
    }
    line
}

/// Markdown that shows `text` as written, in a paragraph or a table cell.
pub fn markdown(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '&' => escaped += "&amp;",
            '<' => escaped += "&lt;",
            '>' => escaped += "&gt;",
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '#' | '!' | '$' | '@' => {
                escaped.extend(['\\', character]);
            }
            _ if character.is_control() => escaped.push(' '),
            _ => escaped.push(character),
        }
    }
    // GitHub turns a bare address into a link.
    escaped.replace("://", "\\://").replace("www.", "www\\.")
}

/// A code span, unless `text` holds something that could end one.
pub fn markdown_code(text: &str) -> String {
    if text.contains(|c: char| c.is_control() || "`|<>".contains(c)) {
        markdown(text)
    } else {
        format!("`{text}`")
    }
}

/// The message of a GitHub Actions workflow command.
pub(super) fn github_data(text: &str) -> String {
    let text = text.replace('%', "%25");
    text.replace('\r', "%0D").replace('\n', "%0A")
}

pub(super) fn github_property(text: &str) -> String {
    github_data(text).replace(':', "%3A").replace(',', "%2C")
}
