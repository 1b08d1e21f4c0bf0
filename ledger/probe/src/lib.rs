//! Reports features to `coverage-ledger`.
