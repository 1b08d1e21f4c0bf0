//! The limits of `docs/gateway/reference/limits.md`, each tried at its value and one past it.

mod declared;
mod files;
mod log;
mod requests;
mod schemas;
mod scripts;
mod servers;
mod sweep;

use mcpx_harness::{MockServer, Run, Value, World, contains, json};

const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;

#[track_caller]
fn refuses(run: Run, code: i32, cause: &str) {
    run.assert().code(code).stderr(contains(cause));
}

/// Arrays, one inside another.
fn nested(levels: usize) -> String {
    "[".repeat(levels) + &"]".repeat(levels)
}

/// JSON or code, with spaces after it up to this length.
fn padded(text: impl ToString, bytes: usize) -> String {
    let text = text.to_string();
    let spaces = " ".repeat(bytes - text.len());
    text + &spaces
}

#[track_caller]
fn count(rows: &Value) -> usize {
    rows.as_array().expect("an array").len()
}

/// A site on which `/N` gives what `respond` does for that number.
fn numbered_site(respond: impl Fn(usize) -> String + Send + 'static) -> MockServer {
    MockServer::start(move |request| {
        let path = request.head.split(['/', ' ', '?']).nth(2).unwrap();
        respond(path.parse().unwrap())
    })
}

/// `/N` redirects so many times, and then says `arrived`.
fn redirecting_site() -> MockServer {
    numbered_site(|left| match left {
        0 => "200 OK\r\n\r\narrived".to_owned(),
        _ => format!("302 Found\r\nlocation: /{}\r\n\r\n", left - 1),
    })
}

/// Calls `/N` of a site as an API.
fn call_api(world: &World, site: &MockServer, number: usize) -> Run {
    let paths = json!({format!("/{number}"): {"get": {"operationId": "get"}}});
    let spec = json!({"openapi": "3.0.3", "servers": [{"url": site.url}], "paths": paths});
    world.write("spec.json", spec.to_string());
    world.mcpx(["api", "--spec", "spec.json", "call", "get"])
}

/// A world whose adapter `sh` has one tool, `run`, which runs this script with `input` as its input.
fn with_adapter(script: &str) -> World {
    let params = json!([{"name": "input", "type": "object"}, {"name": "n", "type": "integer"}]);
    let tool = json!({"name": "run", "args": [script, "sh"], "params": params, "stdin": "input"});
    let adapter = json!({"name": "sh", "command": "sh", "args": ["-c"], "tools": [tool]});
    let world = World::new();
    let file = world.write("adapters.json", json!({"adapters": [adapter]}).to_string());
    world.set("paths.adapters", json!([file]));
    world
}

/// Gives each list in `$1` pages. A page has one item, and then the file `padding`.
const PAGER: &str = r#"
while read -r line; do
  id=${line#*\"id\":}; id=${id%%,*}
  start='{"jsonrpc":"2.0","id":'$id',"result":{'
  case $line in
    *'"initialize"'*)
      echo "$start"'"protocolVersion":"2025-11-25","serverInfo":{"name":"s","version":"1"},"capabilities":{"tools":{},"extensions":{"io.modelcontextprotocol/skills":{}}}}}'
      continue ;;
    *'"tools/list"'*) member=tools ;;
    *'"skills/list"'*) member=skills ;;
    *) continue ;;
  esac
  case $line in *'"cursor"'*) page=$((page + 1)) ;; *) page=1 ;; esac
  printf '%s' "$start\"$member"'":[{"name":"t'$page'","inputSchema":{"type":"object"},"uri":"skill://s'$page'/SKILL.md"}'
  [ -f "$2" ] && cat "$2"
  if [ $page -lt "$1" ]; then echo '],"nextCursor":"'$page'"}}'; else echo ']}}'; fi
done"#;

fn with_pager(pages: usize) -> World {
    let world = World::new();
    let padding = world.work_dir().join("padding");
    let args = json!([world.write("pager", PAGER), pages.to_string(), padding]);
    let entry = json!({"command": "sh", "args": args, "protocol": "legacy"});
    world.set("mcpServers.pager", entry);
    world
}
