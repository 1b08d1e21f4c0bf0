//! The revisions of MCP.

use serde::{Deserialize, Serialize};
use serde_json::json;

/// An MCP revision. Later ones compare greater.
#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(try_from = "String", into = "&str")]
pub enum Revision {
    Nov2024,
    Mar2025,
    Jun2025,
    #[default]
    Nov2025,
    Jul2026,
}

impl Revision {
    pub const ALL: [Self; 5] = [
        Self::Nov2024,
        Self::Mar2025,
        Self::Jun2025,
        Self::Nov2025,
        Self::Jul2026,
    ];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Nov2024 => "2024-11-05",
            Self::Mar2025 => "2025-03-26",
            Self::Jun2025 => "2025-06-18",
            Self::Nov2025 => "2025-11-25",
            Self::Jul2026 => "2026-07-28",
        }
    }

    pub fn parse(text: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|known| known.as_str() == text)
    }

    /// Whether the revision has no handshake, so that each request describes its client.
    pub fn is_modern(self) -> bool {
        self >= Self::Jul2026
    }

    pub fn has_batches(self) -> bool {
        self == Self::Mar2025
    }
}

/// A script names a revision that does not exist.
#[derive(Debug, thiserror::Error)]
#[error("`{text}` is none of {}", json!(Revision::ALL))]
pub struct UnknownRevision {
    text: String,
}

impl TryFrom<String> for Revision {
    type Error = UnknownRevision;

    fn try_from(text: String) -> Result<Self, UnknownRevision> {
        Self::parse(&text).ok_or(UnknownRevision { text })
    }
}

impl From<Revision> for &str {
    fn from(revision: Revision) -> Self {
        revision.as_str()
    }
}
