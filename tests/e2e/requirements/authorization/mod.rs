//! OAuth and bearer tokens.
