//! This crate's entries in the coverage ledger.

use crate::{
    alias, auth, ceilings, config_file, declared, entry, environment, expander, hosts, import,
    keys, options, server, trust, yaml,
};

/// The rules that this crate enforces.
pub fn rules() -> impl Iterator<Item = mcpx_wire::Rule> {
    let own = [
        alias::CHAIN_LIMIT,
        entry::OPTIONS_IN_BLOCK,
        environment::BASE_ONLY,
        expander::PROJECT_STEERS_NOTHING,
        import::NO_SECRET_IN_PROJECT,
        config_file::SIZE_LIMIT,
        server::KNOWN_PROFILE,
        yaml::ALIAS_LIMIT,
    ];
    ceilings::RULES.into_iter().chain(trust::RULES).chain(own)
}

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
