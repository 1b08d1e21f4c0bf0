//! End-to-end tests of the real `mcpx`: one module for each group of features.

mod access;
mod adapters;
mod apis;
mod artifacts;
mod call;
mod catalog;
mod client;
mod command_line;
mod config;
mod consent;
mod daemon;
mod defaults;
mod diagnose;
mod discover;
mod doctor;
mod exec;
mod fake_http;
mod fake_server;
mod full;
mod gaps;
mod imports;
mod limits;
mod load;
mod log;
mod messages;
mod model_calls;
mod oauth;
mod observe;
mod opencode;
mod pools;
mod promises;
mod pty;
mod ranking;
mod recipes;
mod reference;
mod registration;
mod registry;
mod requirements;
mod rust_sdk;
mod sandbox;
mod search;
mod server;
mod server_keys;
mod servers;
mod settings;
mod shell;
mod skills;
mod tokens;
mod upstream;
mod v1;
mod waiting;

use mcpx_harness::Value;

/// One member of each row, as a JSON array.
#[track_caller]
fn column(rows: &Value, key: &str) -> Value {
    let rows = rows
        .as_array()
        .unwrap_or_else(|| panic!("not an array: {rows}"));
    rows.iter().map(|row| row[key].clone()).collect()
}
