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

    /// It has no handshake: each request says who sends it.
    pub fn is_modern(self) -> bool {
        self >= Self::Jul2026
    }

    pub fn has_batches(self) -> bool {
        self == Self::Mar2025
    }
}

impl TryFrom<String> for Revision {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        Self::parse(&text).ok_or_else(|| format!("`{text}` is none of {}", json!(Self::ALL)))
    }
}

impl From<Revision> for &str {
    fn from(revision: Revision) -> Self {
        revision.as_str()
    }
}
