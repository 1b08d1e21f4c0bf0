use mcpx_harness::{MockServer, Value, World, contains, json};

use super::{ok, row, with_registry};
use crate::column;

fn listed(name: &str, description: &str, status: &str) -> Value {
    let packages = json!([{"registryType": "npm"}]);
    let server =
        json!({"name": name, "version": "1.0.0", "description": description, "packages": packages});
    row(&server, status)
}

fn two_pages() -> (World, MockServer) {
    with_registry(|target| {
        if target.ends_with("&cursor=io.x%2Fb%3A1+%26") {
            let servers = [listed("io.x/notes-c", "Shared \u{1b}[2J", "deprecated")];
            return ok(&json!({"servers": servers, "metadata": {"count": 1}}));
        }
        let servers = [
            listed("io.x/notes-a", "Private", "active"),
            listed("io.x/notes-b", "Malware", "deleted"),
        ];
        ok(&json!({"servers": servers, "metadata": {"nextCursor": "io.x/b:1 &"}}))
    })
}

#[test]
fn a_search_follows_the_pages_and_starts_no_daemon() {
    let (world, registry) = two_pages();
    let found = world.mcpx(["registry", "search", "notes", "--json"]).json();
    assert_eq!(
        column(&found, "name"),
        json!(["io.x/notes-a", "io.x/notes-c"])
    );
    let asked = &registry.heads()[0];
    assert!(
        asked.starts_with("GET /v0.1/servers?version=latest&limit=100&search=notes "),
        "{asked}"
    );
    assert_eq!(world.mcpx(["status", "--json"]).json()["running"], false);
}

#[test]
fn further_words_narrow_it_and_its_text_is_inert() {
    let (world, _registry) = two_pages();
    assert_eq!(
        world.mcpx(["registry", "search", "SHA", "notes"]).stdout(),
        "io.x/notes-c  1.0.0  npm  (deprecated) Shared  [2J\n"
    );
}

#[test]
fn the_limit_stops_the_paging() {
    let (world, registry) = two_pages();
    let run = world.mcpx(["registry", "search", "--limit", "1"]).assert();
    run.success().stderr(contains("There may be more"));
    assert_eq!(registry.heads().len(), 1);
}

#[test]
fn the_route_searches_too() {
    let (world, _registry) = two_pages();
    let found = world.http().get("/v1/registry/search?q=notes&limit=1").ok();
    assert_eq!(column(&found["servers"], "name"), json!(["io.x/notes-a"]));
    assert_eq!(found["more"], true);
}

#[test]
fn endless_pages_are_given_up() {
    let (world, _registry) = with_registry(|target| {
        let page = target
            .split_once("cursor=")
            .map_or(0, |(_, it)| it.parse().unwrap());
        let next = (page < 101).then(|| (page + 1_u32).to_string());
        ok(&json!({"servers": [], "metadata": {"nextCursor": next}}))
    });
    let run = world.mcpx(["registry", "search", "x"]).assert();
    run.code(1).stderr(contains("over 100 pages"));
}

#[test]
fn a_huge_answer_is_refused() {
    let (world, _registry) = with_registry(|_| ok(&json!({"servers": []})) + &" ".repeat(17 << 20));
    let run = world.mcpx(["registry", "search", "x"]).assert();
    run.code(1).stderr(contains("over 16 MiB"));
}

#[test]
fn a_registrys_fault_is_named_and_is_a_502() {
    let (world, _registry) = with_registry(|target| match target.rsplit('=').next() {
        Some("busy") => "503 Service Unavailable\r\n\r\n{\"detail\": \"try later\"}".to_owned(),
        Some("html") => "200 OK\r\n\r\n<html>".to_owned(),
        _ => ok(&json!([])),
    });
    for (word, cause) in [
        ("busy", "try later"),
        ("html", "no JSON"),
        ("odd", "no list"),
    ] {
        let response = world.http().get(&format!("/v1/registry/search?q={word}"));
        let said = response.assert_status(502).text();
        assert!(said.contains(cause), "{said}");
    }
    let run = world.mcpx(["registry", "search", "--registry-url", "no url"]);
    run.assert().code(2).stderr(contains("registry.url must"));
}

#[test]
fn a_registry_over_https_is_reached_through_the_proxy() {
    let proxy = MockServer::start(|_| "403 Forbidden\r\n\r\n");
    let world = World::new();
    world.set("registry.url", "https://registry.invalid");
    let run = world.mcpx(["registry", "search", "x"]);
    let run = run
        .env("HTTPS_PROXY", &proxy.url)
        .env("https_proxy", &proxy.url);
    run.assert().code(1).stderr(contains("cannot be reached"));
    assert!(proxy.heads()[0].starts_with("CONNECT registry.invalid:443 "));
}

#[test]
fn the_best_matches_come_first_however_far_down_the_registry_lists_them() {
    let (world, _registry) = with_registry(|target| {
        let crowd = (0..150).map(|number| format!("io.github.a{number:03}/weather"));
        let wanted = [
            "io.github.github/github-mcp-server",
            "io.github.zed/github-issues",
            "io.github.zoe/mcp-github",
        ];
        let text = target.split_once("search=").unwrap().1.replace("%2F", "/");
        let names = ["com.other.github/notes".to_owned()]
            .into_iter()
            .chain(crowd);
        let names = names.chain(wanted.map(str::to_owned));
        let matching = names.filter(|name| name.contains(&text));
        let rows: Vec<_> = matching
            .take(100)
            .map(|name| listed(&name, "", "active"))
            .collect();
        let next = (rows.len() == 100).then_some("more");
        ok(&json!({"servers": rows, "metadata": {"nextCursor": next}}))
    });
    let search = world.mcpx(["registry", "search", "github", "--limit", "3", "--json"]);
    assert_eq!(
        column(&search.json(), "name"),
        json!([
            "io.github.github/github-mcp-server",
            "io.github.zoe/mcp-github",
            "io.github.zed/github-issues"
        ])
    );
}
