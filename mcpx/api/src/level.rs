//! The access levels of tokens and ops.

use serde::{Deserialize, Serialize};

/// What a token may do. Each level includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Read,
    Call,
    Exec,
    Admin,
}

impl Level {
    pub const ALL: [Self; 4] = [Self::Read, Self::Call, Self::Exec, Self::Admin];

    pub fn name(self) -> &'static str {
        ["read", "call", "exec", "admin"][self as usize]
    }
}
