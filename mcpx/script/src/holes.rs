//! Finds `@name` in code, and not in strings, comments or regular expressions.

use std::collections::HashSet;
use std::ops::Range;

/// The keywords after which a `/` starts a regular expression. After any other word it divides.
const BEFORE_VALUES: [&str; 12] = [
    "await",
    "case",
    "delete",
    "do",
    "else",
    "in",
    "instanceof",
    "of",
    "return",
    "typeof",
    "void",
    "yield",
];

#[derive(Default)]
pub(crate) struct Scan {
    /// Each `@name`.
    pub(crate) holes: Vec<Range<usize>>,
    /// Each comment, with its marks.
    pub(crate) comments: Vec<Range<usize>>,
    /// The offset of the first token that is no comment.
    pub(crate) code_start: Option<usize>,
}

pub(crate) fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..)
}

pub(crate) fn scan(source: &str) -> Scan {
    let (bytes, mut scan) = (source.as_bytes(), Scan::default());
    let end_of = |from: usize, text: &str| source[from..].find(text).map(|at| from + at);
    let word_end = |from: usize| from + bytes[from..].iter().take_while(|b| is_word(**b)).count();
    // For each open bracket, whether it belongs to a template, or to the head of an `if` or a loop.
    let (mut braces, mut parentheses) = (Vec::new(), Vec::new());
    let (mut at, mut expects_value, mut last) = (0, true, "");
    while let Some(&byte) = bytes.get(at) {
        let (start, next) = (at, bytes.get(at + 1).copied());
        let is_comment = byte == b'/' && matches!(next, Some(b'/' | b'*'));
        if byte.is_ascii_whitespace() {
            at += 1;
            continue;
        } else if is_comment || start == 0 && source.starts_with("#!") {
            let end = match next {
                Some(b'*') => end_of(at + 2, "*/").map(|end| end + 2),
                _ => source[at..].find(['\n', '\r']).map(|end| at + end),
            };
            at = end.unwrap_or(bytes.len());
            scan.comments.extend(is_comment.then_some(start..at));
            continue;
        }
        scan.code_start.get_or_insert(start);
        (at, expects_value) = match byte {
            b'"' | b'\'' => (literal_end(bytes, at), false),
            b'/' if expects_value => (literal_end(bytes, at), false),
            b'`' => template_end(bytes, at, &mut braces),
            b'}' => match braces.pop() {
                Some(true) => template_end(bytes, at, &mut braces),
                _ => (at + 1, true),
            },
            b'{' => {
                braces.push(false);
                (at + 1, true)
            }
            b'(' => {
                parentheses.push(matches!(last, "if" | "for" | "while"));
                (at + 1, true)
            }
            b')' => (at + 1, parentheses.pop() == Some(true)),
            b']' => (at + 1, false),
            b'+' | b'-' if next == Some(byte) => (at + 2, expects_value),
            b'!' => (at + 1, expects_value),
            b'@' => {
                scan.holes.push(start..word_end(at + 1));
                (word_end(at + 1), false)
            }
            _ if is_word(byte) => {
                let word = &source[at..word_end(at)];
                let is_keyword = last != "." && BEFORE_VALUES.contains(&word);
                (at + word.len(), is_keyword)
            }
            _ => (at + 1, true),
        };
        last = &source[start..at];
    }
    scan
}

/// The end of the string or regular expression that opens at `start`, or else of its line.
pub(crate) fn literal_end(bytes: &[u8], start: usize) -> usize {
    let (mark, mut at, mut in_class) = (bytes[start], start + 1, false);
    while let Some(&byte) = bytes.get(at) {
        match byte {
            b'\\' if bytes[at..].starts_with(b"\\\r\n") => at += 2,
            b'\\' => at += 1,
            b'\n' => return at,
            b'[' | b']' if mark == b'/' => in_class = byte == b'[',
            _ if byte == mark && !in_class => return at + 1,
            _ => {}
        }
        at += 1;
    }
    bytes.len()
}

/// The offset at which code goes on after the text of a template, and whether that is inside `${`.
fn template_end(bytes: &[u8], start: usize, braces: &mut Vec<bool>) -> (usize, bool) {
    let mut at = start + 1;
    while let Some(&byte) = bytes.get(at) {
        match byte {
            b'\\' => at += 1,
            b'`' => return (at + 1, false),
            b'$' if bytes.get(at + 1) == Some(&b'{') => {
                braces.push(true);
                return (at + 2, true);
            }
            _ => {}
        }
        at += 1;
    }
    (bytes.len(), false)
}

/// The `// @param` comments: the offset of each, the name, and the rest. JSDoc's
/// `@param x the width` is not one.
pub(crate) fn declarations<'a>(
    source: &'a str,
    scan: &Scan,
) -> impl Iterator<Item = (usize, &'a str, &'a str)> {
    scan.comments.iter().filter_map(|range| {
        let text = source[range.clone()].strip_prefix("//")?.trim_start();
        let (name, rest) = text.strip_prefix("@param")?.split_once(':')?;
        let name = name.trim();
        let is_name = name.bytes().all(is_word) && name.starts_with(|c: char| !c.is_ascii_digit());
        is_name.then_some((range.start, name, rest.trim()))
    })
}

/// The source with an unknown variable in each hole, and everything at the same offset.
pub(crate) fn without_holes(source: &str) -> String {
    let mut code = source.to_owned();
    if source.contains("@param") {
        let scan = scan(source);
        let names: HashSet<_> = declarations(source, &scan).map(|found| found.1).collect();
        for hole in &scan.holes {
            if names.contains(&source[hole.start + 1..hole.end]) {
                code.replace_range(hole.start..=hole.start, "$");
            }
        }
    }
    code
}
