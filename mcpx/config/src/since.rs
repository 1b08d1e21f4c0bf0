//! The value of `--since` or `--until`: an age, a date or a time.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;

use crate::timeout::Timeout;

#[derive(Debug, thiserror::Error)]
#[error("`{0}` is not a duration such as 2h, a date such as 2026-03-01, or a time in RFC 3339")]
pub struct SinceError(String);

/// The time that the text stands for. A date, or a time with no offset, is local.
pub fn since(text: Option<&str>) -> Result<Option<Timestamp>, SinceError> {
    let Some(text) = text else { return Ok(None) };
    if let Ok(age) = text.parse::<Timeout>() {
        return Ok(age.duration().map(|age| Timestamp::now() - age));
    }
    let local = |_| TimeZone::system().to_timestamp(text.parse::<DateTime>()?);
    let time = text.parse().or_else(local);
    time.map(Some).map_err(|_| SinceError(text.to_owned()))
}

/// As [`since`], in milliseconds since 1970.
pub fn since_ms(text: Option<&str>) -> Result<i64, SinceError> {
    Ok(since(text)?.map_or(0, Timestamp::as_millisecond))
}
