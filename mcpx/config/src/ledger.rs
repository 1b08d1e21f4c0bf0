//! This crate's entries in the coverage ledger.

use crate::{auth, declared, entry, hosts, keys, options};

/// The ledger's entries for the keys of servers, adapters and APIs, and for what is imported.
pub fn declarations() -> impl Iterator<Item = coverage_ledger_probe::Declaration> {
    let tables = [entry::KEYS, options::OPTIONS].into_iter();
    let tables = tables.chain(declared::TABLES);
    let keys = tables.flat_map(keys::Keys::declarations);
    let credentials = [auth::OF_SERVER, auth::OF_API].into_iter();
    keys.chain(credentials.flat_map(auth::Types::declarations))
        .chain(hosts::formats::declarations())
        .chain(hosts::places::declarations())
}
