//! Files of `NAME=VALUE` lines, as `envFile` names them.

use std::path::Path;

use crate::config_file::ConfigFile;
use crate::fault::Fault;

/// The pairs in a file. No error quotes a line, which may be a secret.
pub(crate) fn read(path: &Path) -> Result<Vec<(String, String)>, Fault> {
    // Opening a pipe would wait for its writer.
    if !path.is_file() {
        return Err(Fault::NoEnvFile(path.to_owned()));
    }
    let text = ConfigFile::beside(path.to_owned()).read()?;
    let file = path.display();
    let malformed = |line| Fault::rejected(format!("{file}: line {line}"), "is not NAME=VALUE");
    parse(mcpx_wire::strip_bom(&text)).map_err(malformed)
}

/// A line that reads back as this pair.
pub(crate) fn line(name: &str, value: &str) -> String {
    let quoted = value.replace('\\', "\\\\").replace('"', "\\\"");
    let escaped = quoted.replace('\n', "\\n").replace('\r', "\\r");
    format!("{name}=\"{escaped}\"\n")
}

/// The pairs of a `.env` file, or the number of a line that is none.
pub(crate) fn parse(text: &str) -> Result<Vec<(String, String)>, usize> {
    let mut pairs = Vec::new();
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let mut lines = text.lines().zip(1_usize..);
    while let Some((line, number)) = lines.next() {
        let line = line.trim_start();
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        let (name, value) = line.split_once('=').ok_or(number)?;
        let ([name] | ["export", name]) = name.split_whitespace().collect::<Vec<_>>()[..] else {
            return Err(number);
        };
        let value = match value.trim_start().chars().next() {
            Some(quote @ ('"' | '\'' | '`')) => {
                let rest = lines.by_ref().map(|(line, _)| line);
                unquote(quote, &value.trim_start()[1..], rest).ok_or(number)?
            }
            _ => {
                let comment = [" #", "\t#"].iter().filter_map(|mark| value.find(mark));
                let end = comment.min().unwrap_or(value.len());
                value[..end].trim().to_owned()
            }
        };
        pairs.push((name.to_owned(), value));
    }
    Ok(pairs)
}

/// Reads on to the closing quote, which may be on a later line.
fn unquote<'a>(quote: char, first: &'a str, rest: impl Iterator<Item = &'a str>) -> Option<String> {
    let mut value = String::new();
    for line in [first].into_iter().chain(rest) {
        let mut characters = line.chars();
        while let Some(character) = characters.next() {
            match character {
                _ if character == quote => return Some(value),
                '\\' if quote == '"' => match characters.next() {
                    Some('n') => value.push('\n'),
                    Some('r') => value.push('\r'),
                    Some(escaped @ ('"' | '\\')) => value.push(escaped),
                    other => value.extend(['\\'].into_iter().chain(other)),
                },
                _ => value.push(character),
            }
        }
        value.push('\n');
    }
    None
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::parse;

    proptest! {
        #![proptest_config(mcpx_fuzz::seeded())]

        #[test]
        fn a_quoted_value_comes_back_whole(value in "[a é#='\"\\\\\n]{0,10}", end in "\r?\n{1,2}") {
            let quoted = value.replace('\\', r"\\").replace('"', "\\\"");
            let text = format!("# c{end}export A = \"{quoted}\" # c{end}B=b # c{end}");
            let expected = vec![("A".to_owned(), value), ("B".to_owned(), "b".to_owned())];
            prop_assert_eq!(parse(&text), Ok(expected));
        }
    }
}
