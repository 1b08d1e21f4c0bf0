//! Times, which the database keeps as milliseconds since the Unix epoch.

use jiff::Timestamp;

pub(crate) fn now_ms() -> i64 {
    Timestamp::now().as_millisecond()
}

/// A stored time in RFC 3339.
pub(crate) fn format_ms(time_ms: i64) -> String {
    mcpx_api::format_time(Timestamp::from_millisecond(time_ms).unwrap_or_default())
}

/// The lower bound of a query's times.
pub(crate) fn since_ms(since: Option<Timestamp>) -> i64 {
    since.map_or(i64::MIN, Timestamp::as_millisecond)
}
