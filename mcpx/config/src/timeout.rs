//! Time limits, written as `500ms`, `30s` or `1h30m`.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

const UNITS: [(&str, u64); 5] = [
    ("d", 86_400_000),
    ("h", 3_600_000),
    ("m", 60_000),
    ("s", 1000),
    ("ms", 1),
];
const MAX_MILLISECONDS: f64 = 3650.0 * 86_400_000.0;

/// A length of time, where zero means that there is no limit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Timeout {
    milliseconds: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum TimeoutError {
    #[error("`{0}` is not a duration such as 500ms, 30s or 1h30m")]
    Malformed(String),
    #[error("`{0}` is over ten years; 0 means no limit")]
    TooLong(String),
}

impl Timeout {
    pub fn duration(self) -> Option<Duration> {
        (self.milliseconds > 0).then(|| Duration::from_millis(self.milliseconds))
    }

    /// The duration, which for no limit is the longest.
    pub fn length(self) -> Duration {
        self.duration().unwrap_or(Duration::MAX)
    }

    pub fn is_reached_by(self, elapsed: Duration) -> bool {
        elapsed >= self.length()
    }
}

impl FromStr for Timeout {
    type Err = TimeoutError;

    fn from_str(text: &str) -> Result<Self, TimeoutError> {
        let total =
            milliseconds(text.trim()).ok_or_else(|| TimeoutError::Malformed(text.to_owned()))?;
        if total > MAX_MILLISECONDS {
            return Err(TimeoutError::TooLong(text.to_owned()));
        }
        // A tiny limit must not round to none at all.
        let milliseconds = (total.round() as u64).max(u64::from(total > 0.0));
        Ok(Self { milliseconds })
    }
}

fn milliseconds(mut rest: &str) -> Option<f64> {
    if rest == "0" {
        return Some(0.0);
    }
    let is_numeric = |c: char| c.is_ascii_digit() || c == '.';
    let mut total = 0.0;
    loop {
        let (number, after) = rest.split_at(rest.find(|character| !is_numeric(character))?);
        let (unit, after) = after.split_at(after.find(is_numeric).unwrap_or(after.len()));
        let (_, size) = UNITS.iter().find(|(name, _)| *name == unit.trim())?;
        total += number.parse::<f64>().ok()? * *size as f64;
        if after.is_empty() {
            return Some(total);
        }
        rest = after;
    }
}

impl fmt::Display for Timeout {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let fits = |size: u64| self.milliseconds >= size && self.milliseconds.is_multiple_of(size);
        match UNITS.iter().find(|(_, size)| fits(*size)) {
            Some((unit, size)) => write!(out, "{}{unit}", self.milliseconds / size),
            None => out.write_str("0"),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn units_add_up_and_a_bare_number_is_refused() {
        for (text, milliseconds) in [("1h30m", 5_400_000), ("1.1s", 1100), ("0.1ms", 1), ("0", 0)] {
            assert_eq!(text.parse(), Ok(Timeout { milliseconds }));
        }
        for text in ["", "30", "s", "-1s", "1x", "1s2", "1..2s", "99999d"] {
            assert!(text.parse::<Timeout>().is_err(), "{text}");
        }
    }

    proptest! {
        #![proptest_config(mcpx_fuzz::seeded())]

        #[test]
        fn whatever_parses_prints_as_the_same_limit(text in "([0-9.]{1,4}[dhmsé ]{1,2}){0,2}") {
            if let Ok(limit) = text.parse::<Timeout>() {
                prop_assert_eq!(limit.to_string().parse(), Ok(limit));
            }
        }
    }
}
