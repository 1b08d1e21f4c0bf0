//! The revisions of MCP that the gateway speaks.

crate::named_enum! {
    #[derive(Hash)]
    Revision {
        V2024_11_05 = "2024-11-05",
        V2025_03_26 = "2025-03-26",
        V2025_06_18 = "2025-06-18",
        V2025_11_25 = "2025-11-25",
        V2026_07_28 = "2026-07-28",
    }
}

impl Revision {
    /// The newest with a handshake, which is what the gateway offers in one.
    pub const PREFERRED: Self = Self::V2025_11_25;
    /// The first with no handshake and no session: each request says who sends it.
    pub const MODERN: Self = Self::V2026_07_28;

    /// A revision that a handshake can settle on.
    pub fn parse_legacy(text: &str) -> Option<Self> {
        Self::named(text).filter(|revision| !revision.is_modern())
    }

    pub fn is_modern(self) -> bool {
        self >= Self::MODERN
    }

    pub fn has_batches(self) -> bool {
        self == Self::V2025_03_26
    }
}
