//! Plain text as editors and servers write it, and as messages quote it.

/// The text without the byte-order mark that some editors and servers put first.
pub fn strip_bom(text: &str) -> &str {
    text.trim_start_matches('\u{feff}')
}

/// The text within `room` bytes, ending in `…` if it was cut.
pub fn cut(text: &str, room: usize) -> String {
    if text.len() <= room {
        return text.to_owned();
    }
    let end = text.floor_char_boundary(room.saturating_sub('…'.len_utf8()));
    format!("{}…", &text[..end])
}
