//! How times and digests are written, in answers and in files.

use jiff::Timestamp;

/// RFC 3339, always with milliseconds, so that times sort as text.
pub fn spell_time(time: Timestamp) -> String {
    format!("{time:.3}")
}

/// Two lower-case digits for each byte.
pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
