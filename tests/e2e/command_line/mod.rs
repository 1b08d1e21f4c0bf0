//! Each input of the command line has its effect: `--json` on every command, optional arguments,
//! choices, repeated flags and variables.

mod choices;
mod declared;
mod editing;
mod finding;
mod logging;
mod managing;
mod observing;
mod repeats;
mod scripting;
pub(crate) mod snapshots;
mod variables;
mod waiting;

use mcpx_harness::{MockServer, Run, Value, World, json, json_response};

const METHODS: [&str; 9] = [
    "delete", "get", "head", "options", "patch", "post", "put", "query", "trace",
];

/// A run of the words of `line`, which has no quotes.
fn run(world: &World, line: &str) -> Run {
    world.mcpx(line.split(' '))
}

/// What `line` prints with `--json`.
#[track_caller]
fn json_of(world: &World, line: &str) -> Value {
    run(world, line).args(["--json"]).json()
}

/// One member of each row that `line` prints with `--json`.
#[track_caller]
fn column_of(world: &World, line: &str, key: &str) -> Value {
    crate::column(&json_of(world, line), key)
}

/// A world whose registry has `io.x/notes`, in each kind of package and at a URL, and `io.x/mail`.
fn with_registry() -> (World, MockServer) {
    with_packages(["pypi", "npm", "oci", "nuget"])
}

/// The same with packages of these kinds, in this order.
fn with_packages<const KINDS: usize>(kinds: [&str; KINDS]) -> (World, MockServer) {
    let package = |kind| json!({"registryType": kind, "identifier": "notes", "version": "1", "transport": {"type": "stdio"}});
    let notes = json!({"server": {
        "name": "io.x/notes",
        "packages": Value::from_iter(kinds.map(package)),
        "remotes": [{"type": "streamable-http", "url": "https://notes.test/mcp"}],
    }});
    let stub = MockServer::start(move |request| {
        let body = match request.head.contains("/versions/") {
            true => notes.clone(),
            false if request.head.contains("search=notes") => json!({"servers": [notes]}),
            false => json!({"servers": [notes, {"server": {"name": "io.x/mail"}}]}),
        };
        json_response(body)
    });
    let world = World::new();
    world.set("registry.url", &*stub.url);
    (world, stub)
}

/// A spec with one operation for each HTTP method, which is named after it.
fn spec(url: &str) -> String {
    let methods = METHODS.map(|method| {
        let parameters = json!([{"name": "q", "in": "query", "schema": {"type": "string"}}]);
        (
            method,
            json!({"operationId": method, "parameters": parameters}),
        )
    });
    let paths = json!({"/things": Value::from_iter(methods)});
    json!({"openapi": "3.0.3", "servers": [{"url": url}], "paths": paths}).to_string()
}
