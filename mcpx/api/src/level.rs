//! The access levels of tokens and ops.

use serde::{Deserialize, Serialize};

mcpx_wire::named_enum! {
    /// What a token may do. Each level includes those before it.
    #[derive(Serialize, Deserialize)]
    #[serde(rename_all = "lowercase")]
    Level {
        Read = "read",
        Call = "call",
        Exec = "exec",
        Admin = "admin",
    }
}
