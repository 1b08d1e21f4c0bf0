//! The revisions of MCP that the gateway speaks.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Revision {
    V2024_11_05,
    V2025_03_26,
    V2025_06_18,
    V2025_11_25,
    V2026_07_28,
}

impl Revision {
    pub const ALL: [Self; 5] = [
        Self::V2024_11_05,
        Self::V2025_03_26,
        Self::V2025_06_18,
        Self::V2025_11_25,
        Self::V2026_07_28,
    ];
    /// The newest with a handshake, which is what the gateway offers in one.
    pub const PREFERRED: Self = Self::V2025_11_25;
    /// The first with no handshake and no session: each request says who sends it.
    pub const MODERN: Self = Self::V2026_07_28;

    pub const fn as_str(self) -> &'static str {
        match self {
            Self::V2024_11_05 => "2024-11-05",
            Self::V2025_03_26 => "2025-03-26",
            Self::V2025_06_18 => "2025-06-18",
            Self::V2025_11_25 => "2025-11-25",
            Self::V2026_07_28 => "2026-07-28",
        }
    }

    pub fn parse(text: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|known| known.as_str() == text)
    }

    /// A revision that a handshake can settle on.
    pub fn parse_legacy(text: &str) -> Option<Self> {
        Self::parse(text).filter(|revision| !revision.is_modern())
    }

    pub fn is_modern(self) -> bool {
        self >= Self::MODERN
    }

    pub fn has_batches(self) -> bool {
        self == Self::V2025_03_26
    }
}
