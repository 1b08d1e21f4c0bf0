//! Plain text as editors and servers write it.

/// The text without the byte-order mark that some editors and servers put first.
pub fn strip_bom(text: &str) -> &str {
    text.trim_start_matches('\u{feff}')
}
