//! The little JSON that the runtime writes. It can use no library.

/// `text` as a JSON string.
pub(crate) fn string(text: &str) -> String {
    let mut quoted = String::from('"');
    for character in text.chars() {
        match character {
            '"' | '\\' => quoted.extend(['\\', character]),
            ..' ' => quoted += &format!("\\u{:04x}", u32::from(character)),
            _ => quoted.push(character),
        }
    }
    quoted + "\""
}

/// `"key":"value"` pairs, joined by commas.
pub(crate) fn members(fields: &[(&str, &str)]) -> String {
    let pairs: Vec<String> = fields
        .iter()
        .map(|(key, value)| format!("\"{key}\":{}", string(value)))
        .collect();
    pairs.join(",")
}

#[cfg(test)]
mod tests {
    #[test]
    fn quotes_backslashes_and_control_characters_are_escaped() {
        assert_eq!(super::string("a\"b\\c\n\0é"), r#""a\"b\\c\u000a\u0000é""#);
    }
}
