//! The digest that names approvals and files of secrets. Users store it, so it must not change.

use sha2::{Digest, Sha256};

pub(crate) fn sha256(bytes: &[u8]) -> String {
    mcpx_api::hex(&Sha256::digest(bytes))
}
