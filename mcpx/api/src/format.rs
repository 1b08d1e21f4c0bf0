//! How times and digests are written, in answers and in files.

use jiff::Timestamp;

/// RFC 3339, always with milliseconds, so that times sort as text.
pub fn format_time(time: Timestamp) -> String {
    format!("{time:.3}")
}

/// Two lower-case digits for each byte.
pub fn hex(bytes: &[u8]) -> String {
    let halves = bytes.iter().flat_map(|byte| [byte >> 4, byte & 0xf]);
    String::from_iter(halves.filter_map(|half| char::from_digit(half.into(), 16)))
}
