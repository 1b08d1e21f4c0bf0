//! A token that is limited to some tools sees no others. All that it must not see holds `secret`.

use mcpx_harness::{Fake, Http, Item, Mcp, Revision, Step, World, json};

use super::{assert_refused, bearing, call, code_mode, exec, raw, serving};
use crate::column;

fn limited() -> (World, Http) {
    let fake = Fake::tools(["get_note", "secret_note"])
        .with(Item::prompt("secret_prompt").completes("a", ["secret"]))
        .with(
            Item::resource("note://a")
                .field("name", "secret")
                .text("secret"),
        )
        .with(Item::template("note://{a}/secret").completes("a", ["secret"]))
        .skill("secret-skill", [("SKILL.md", "secret")]);
    let world = serving(fake);
    world.add_server("secret_server", Fake::tools(["get_note"]));
    world.set("mcpServers.secret_server.mcpx.profiles", json!(["secret"]));
    world.set("mcpServers.secret_alias", json!({"aliasOf": "fake"}));
    world.set("secretSetting", 1);
    let http = bearing(&world, "ci --level exec --tools fake.get_*");
    (world, http.header("x-mcpx-all-profiles", "true"))
}

#[track_caller]
fn assert_blind(said: impl ToString) -> String {
    let said = said.to_string();
    assert!(!said.contains("secret"), "{said}");
    said
}

#[test]
fn v1_shows_only_a_tokens_own_tools() {
    let (world, http) = limited();
    world.http().get("/v1/tools").ok();
    for path in
        "tools search?q=note types catalog client.ts globals.d.ts catalog/history".split(' ')
    {
        let listing = http.get(&format!("/v1/{path}")).assert_status(200);
        assert_eq!(listing.header("x-mcpx-warning"), None);
        assert!(assert_blind(listing.text()).contains("get_note"), "{path}");
    }
    let namespaces = http.get("/v1/namespaces").ok();
    assert_eq!(column(&namespaces["namespaces"], "tools"), json!([1]));

    assert_blind(call(&http, "fake.get_nite").assert_status(404).text());
    assert_blind(http.header("x-mcpx-profile", "x").get("/v1/tools").text());
    let source = "tools.fake.secre_note(); tools.secre_server.get_note()";
    let diagnosis = http.post("/v1/diagnose", json!({"source": source})).ok();
    assert!(assert_blind(diagnosis).contains("get_note"));
    let script = "[await search('note'), await describe('fake.get_note'), Object.keys(tools)]";
    assert!(assert_blind(exec(&http, script)).contains("get_note"));
}

#[test]
fn a_refusal_is_the_same_whether_its_tool_or_server_exists_or_not() {
    let (world, http) = limited();
    for tool in [
        "fake.secret_note",
        "secret_server.get_note",
        "secret_alias.get_note",
    ] {
        let [real, absent] = [tool, &tool.replace("secret", "absent")]
            .map(|tool| call(&http, tool).assert_status(403).text());
        assert_eq!(real.replace("secret", "absent"), absent);
    }
    (http.get("/v1/catalog/history?server=secret_server")).assert_status(403);
    assert!(world.upstream("secret_server").pids().is_empty());

    let aliased = bearing(&world, "aliased --tools secret_alias.*");
    call(&aliased, "secret_alias.get_note").ok();
    call(&aliased, "fake.get_note").assert_status(403);
}

#[test]
fn prompts_resources_completion_and_skills_need_the_whole_server() {
    let (world, http) = limited();
    let whole = bearing(&world, "whole --tools fake.*");
    let read = json!({"server": "fake", "uri": "note://a"});
    let prompt = json!({"server": "fake", "name": "secret_prompt"});
    let template =
        json!({"server": "fake", "template": "note://{a}/secret", "argument": "a", "value": ""});
    for (path, body) in [
        ("resource", read),
        ("prompt", prompt),
        ("complete", template),
    ] {
        let path = format!("/v1/{path}");
        assert_refused(http.post(&path, &body), 403, "need `fake.*`");
        whole.post(&path, &body).ok();
    }
    for path in ["/v1/prompts", "/v1/resources", "/v1/resource-templates"] {
        assert_blind(http.get(path).ok());
        assert!(whole.get(path).text().contains("secret"));
    }
    let (mut mcp, mut whole) = (code_mode(&http), code_mode(&whole));
    for method in ["prompts/list", "resources/list", "skills/list"] {
        assert_blind(mcp.request(method, "{}").result());
        assert!(
            whole
                .request(method, "{}")
                .result()
                .to_string()
                .contains("secret")
        );
    }
    for method in ["resources/read", "resources/subscribe"] {
        for uri in ["mcpx://fake/note://a", "note://a"] {
            assert_blind(mcp.request(method, json!({"uri": uri})).error());
        }
    }
}

#[test]
fn each_mcp_surface_shows_only_a_tokens_own_tools() {
    let (world, http) = limited();
    let mut mcp = code_mode(&http);
    for (tool, arguments) in [
        ("mcpx_namespaces", json!({"namespace": "fake"})),
        ("mcpx_search", json!({"query": "note"})),
        ("mcpx_catalog", json!({})),
        ("mcpx_types", json!({"namespace": "fake"})),
    ] {
        assert!(assert_blind(mcp.call(tool, arguments).text()).contains("get_note"));
    }
    let names = |mut mcp: Mcp| column(&mcp.list("tools/list", "tools").into(), "name");
    assert_eq!(names(raw(&http)), json!(["fake_get_note"]));

    world.set("mcp.passthrough", json!(["secret_server", "fake"]));
    let modern = Mcp::over_http(http, "/mcp").ready_at(Revision::Jul2026, json!({}));
    assert_eq!(names(modern), json!(["get_note"]));
}

#[test]
fn nothing_that_a_token_is_given_may_be_shared_by_a_cache() {
    let fake = Fake::tools(["get_a", "drop"]).with(Item::resource("note://a"));
    let world = serving((fake.revision(Revision::Jul2026)).script(|script| {
        (script.ttl_ms, script.cache_scope) = (600_000, Some("public".into()));
    }));
    let scopes = |http: Http| {
        let mcp = Mcp::over_http(http, "/mcp?codemode=false");
        let mut mcp = mcp.ready_at(Revision::Jul2026, json!({}));
        [
            mcp.request("tools/list", "{}"),
            mcp.request("resources/read", json!({"uri": "note://a"})),
        ]
        .map(|answer| answer.result()["cacheScope"].clone())
    };
    assert_eq!(scopes(world.http()), ["public"; 2]);
    for token in ["limited --tools fake.*", "whole"] {
        assert_eq!(scopes(bearing(&world, token)), ["private"; 2], "{token}");
    }
}

#[test]
fn a_recipe_that_names_another_tool_is_hidden() {
    let (world, http) = limited();
    for (name, tool) in [("fetch", "get_note"), ("purge", "secret_note")] {
        let source = format!("// Does {name} a note.\ntools.fake.{tool}()");
        let file = format!("scripts/{name}.ts");
        world.write(world.config_file().with_file_name(file), source);
    }
    let listed = http.get("/v1/recipes").ok();
    assert_eq!(column(&listed["recipes"], "name"), json!(["fetch"]));
    assert_blind(http.get("/v1/recipes/purge").assert_status(404).text());
    let propose = json!({"autonomy": "propose"});
    (http.post("/v1/recipes/purge/run", propose)).assert_status(404);
    let plan = http.post("/v1/intent", json!({"prompt": "purge a note"}));
    assert!(!assert_blind(plan.text()).contains("purge"));
    assert_eq!(
        http.post("/v1/recipes/fetch/run", "{}").ok()["result"],
        "get_note"
    );
}

#[test]
fn a_recipe_may_spell_a_tokens_tool_as_an_identifier() {
    let world = serving(Fake::tools(["get-note"]));
    let http = bearing(&world, "ci --level exec --tools fake.get-*");
    let file = world.config_file().with_file_name("scripts/fetch.ts");
    world.write(file, "tools.fake.get_note()");
    let listed = http.get("/v1/recipes").ok();
    assert_eq!(column(&listed["recipes"], "name"), json!(["fetch"]));
    let ran = http.post("/v1/recipes/fetch/run", "{}").ok();
    assert_eq!(ran["result"], "get-note");
}

#[test]
fn events_tell_only_of_a_tokens_own_tools() {
    let reveal = ["secret_new", "get_new"].map(|name| Step::Show(name.into()));
    let fake = Fake::tool("reveal", reveal).with(Item::tool("secret_new").hidden());
    let world = serving(fake.with(Item::tool("get_new").hidden()));
    let (http, owner) = (bearing(&world, "ci --tools fake.get_*"), world.http());
    let events = http.get("/v1/events").events();
    world.add_server("secret_server", Fake::tools(["get_note"]));
    call(&owner, "fake.reveal").ok();
    owner.get("/v1/catalog/history").ok();
    http.post("/v1/log", json!({"name": "the-end"})).ok();
    let heard = events.flatten().take_while(|it| !it.contains("the-end"));
    assert!(assert_blind(String::from_iter(heard)).contains("get_new"));
}
