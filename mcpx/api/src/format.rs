//! Formats times and digests, for responses and files.

use std::time::Duration;

use jiff::Timestamp;

/// Formats a time in RFC 3339, always with milliseconds, so that times sort as text.
pub fn format_time(time: Timestamp) -> String {
    format!("{time:.3}")
}

/// A duration in milliseconds, to the microsecond, as the API and the log give it.
pub fn milliseconds(duration: Duration) -> f64 {
    duration.as_micros() as f64 / 1000.0
}

/// Formats bytes as lower-case hexadecimal.
pub fn hex(bytes: &[u8]) -> String {
    let halves = bytes.iter().flat_map(|byte| [byte >> 4, byte & 0xf]);
    let digits = halves.filter_map(|half| char::from_digit(half.into(), 16));
    digits.collect()
}
