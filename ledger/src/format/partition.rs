//! One share of several, in nextest's spelling.

use std::fmt;
use std::str::FromStr;

/// Such as `hash:1/3`. The index counts from 1.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Partition {
    pub scheme: String,
    pub index: u64,
    pub total: u64,
}

impl FromStr for Partition {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parse = || {
            let (scheme, fraction) = text.split_once(':')?;
            let (index, total) = fraction.split_once('/')?;
            let (index, total) = (index.parse().ok()?, total.parse().ok()?);
            let scheme = scheme.to_owned();
            let partition = Self {
                scheme,
                index,
                total,
            };
            (1..=total).contains(&index).then_some(partition)
        };
        parse().ok_or("a partition is written as hash:M/N, with M from 1 to N")
    }
}

impl fmt::Display for Partition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}/{}", self.scheme, self.index, self.total)
    }
}
