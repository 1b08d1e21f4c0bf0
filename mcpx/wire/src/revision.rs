//! The revisions of MCP that the gateway speaks.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Revision {
    V2025_11_25,
}

impl Revision {
    pub const ALL: [Self; 1] = [Self::V2025_11_25];
    /// What the gateway offers in a handshake, and assumes when a caller names no revision.
    pub const PREFERRED: Self = Self::V2025_11_25;

    pub const fn as_str(self) -> &'static str {
        match self {
            Self::V2025_11_25 => "2025-11-25",
        }
    }

    pub fn parse(text: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|known| known.as_str() == text)
    }

    /// The revision to speak to a server whose handshake answered with `text`.
    ///
    /// Earlier servers understand every request that the gateway makes, and their results are
    /// valid later ones.
    pub fn for_server(text: &str) -> Option<Self> {
        match text {
            "2024-11-05" | "2025-03-26" | "2025-06-18" => Some(Self::V2025_11_25),
            _ => Self::parse(text),
        }
    }
}
