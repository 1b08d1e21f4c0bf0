//! Tokens for mcpx's own callers, and what a project's config may decide.

mod apart;
mod ceilings;
mod commands;
mod levels;
mod life;
mod sight;

use mcpx_harness::{ANY_PORT, Fake, Http, Mcp, Response, Value, World, json, setup};

/// A world whose one server is `fake`, with a TCP port.
pub fn serving(fake: Fake) -> World {
    let world = World::with_server(fake);
    world.set("daemon.port", ANY_PORT);
    world
}

/// The secret of a new token. `words` are its name and flags.
pub fn create(world: &World, words: &str) -> String {
    let create = world.mcpx(["auth", "token", "create"]);
    setup(|| create.args(words.split(' ')).stdout().trim().to_owned())
}

/// A client with a new token.
pub fn bearing(world: &World, words: &str) -> Http {
    world.tcp().bearer(&create(world, words))
}

pub fn revoke(world: &World, name: &str) {
    setup(|| world.mcpx(["auth", "token", "revoke", name]).stdout());
}

fn code_mode(http: &Http) -> Mcp {
    Mcp::over_http(http.clone(), "/mcp").ready()
}

fn raw(http: &Http) -> Mcp {
    Mcp::over_http(http.clone(), "/mcp?codemode=false").ready()
}

/// `NS.TOOL` as the body of a call.
fn target(tool: &str) -> Value {
    let (server, tool) = tool.split_once('.').unwrap();
    json!({"server": server, "tool": tool})
}

#[track_caller]
fn call(http: &Http, tool: &str) -> Response {
    http.post("/v1/call", target(tool))
}

#[track_caller]
fn exec(http: &Http, source: &str) -> Value {
    http.post("/v1/exec", json!({"source": source})).ok()
}

/// The names of the tools that `fake` was asked to run.
pub fn called(world: &World) -> Vec<Value> {
    let calls = world.fake().received("tools/call");
    calls.iter().map(|it| it.params()["name"].clone()).collect()
}

#[track_caller]
fn text(value: &Value) -> &str {
    (value.as_str()).unwrap_or_else(|| panic!("not a string: {value}"))
}

#[track_caller]
fn assert_refused(response: Response, status: u16, cause: &str) {
    let said = response.assert_status(status).text();
    assert!(said.contains(cause), "{said}");
}

/// Each op's name, method and path, with `x` for each parameter.
fn routes(world: &World) -> Vec<(String, String, String)> {
    let document = setup(|| world.mcpx(["openapi"]).json());
    let mut routes = Vec::new();
    for (path, methods) in document["paths"].as_object().unwrap() {
        let parts = path.split('/');
        let parts = Vec::from_iter(parts.map(|it| if it.starts_with('{') { "x" } else { it }));
        for (method, op) in methods.as_object().unwrap() {
            let name = text(&op["operationId"]).to_owned();
            routes.push((name, method.to_uppercase(), parts.join("/")));
        }
    }
    routes
}
