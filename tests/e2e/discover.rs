use mcpx_harness::{Fake, Item, Step, World, json};

#[test]
fn ls_lists_each_namespace_with_its_tools_counted() {
    let world = World::with_servers([
        ("notes", Fake::tools(["a", "b"])),
        ("web-kit", Fake::tools(["c"])),
    ]);
    world.set("mcpServers.notes.mcpx.description", "My notes");
    assert_eq!(
        world.mcpx(["ls"]).stdout(),
        "notes    2 tools  My notes\nweb_kit  1 tool\n"
    );
    assert_eq!(
        world.mcpx(["namespaces", "--json"]).json()[1],
        json!({"namespace": "web_kit", "server": "web-kit", "description": null, "tools": 1})
    );
}

#[test]
fn ls_of_a_namespace_shows_each_tools_arguments() {
    let schema =
        json!({"type": "object", "properties": {"id": {}, "rev": true}, "required": ["id"]});
    let tool = Item::tool("get")
        .field("inputSchema", schema)
        .field("description", "Gets \u{1b}one\nand more");
    let world = World::with_servers([
        ("notes", Fake::new().with(tool)),
        ("other", Fake::tools(["x"])),
    ]);
    assert_eq!(
        world.mcpx(["ls", "notes"]).stdout(),
        "notes.get(id, rev?)  Gets  one\n"
    );
    assert!(world.upstream("other").pids().is_empty());
}

#[test]
fn ls_with_no_servers_says_how_to_add_one() {
    let world = World::new();
    world
        .mcpx(["ls"])
        .assert()
        .success()
        .stdout("")
        .stderr("No servers. Add one with `mcpx servers add NAME -- COMMAND...`.\n");
    assert_eq!(world.mcpx(["ls", "--json"]).json(), json!([]));
}

#[test]
fn prompts_lists_each_with_its_arguments() {
    let arguments = json!([{"name": "who", "required": true}, {"name": "tone"}]);
    let world =
        World::with_server(Fake::new().with(Item::prompt("greet").field("arguments", arguments)));
    assert_eq!(world.mcpx(["prompts"]).stdout(), "fake.greet(who, tone?)\n");
}

#[test]
fn resources_lists_resources_or_templates() {
    let fake = Fake::new()
        .with(Item::resource("note://a"))
        .with(Item::template("note://{id}"));
    let world = World::with_server(fake);
    assert_eq!(world.mcpx(["resources"]).stdout(), "mcpx://fake/note://a\n");
    assert_eq!(
        world.mcpx(["resources", "fake", "--templates"]).stdout(),
        "mcpx://fake/note://{id}\n"
    );
}

#[test]
fn lists_are_kept_until_refresh() {
    let world = World::with_server(Fake::tools(["a"]));
    for _ in 0..2 {
        assert_eq!(world.mcpx(["ls"]).stdout(), "fake  1 tool\n");
    }
    assert_eq!(world.fake().received("tools/list").len(), 1);

    assert_eq!(world.mcpx(["refresh"]).stdout(), "fake  1 tool\n");
    assert_eq!(world.fake().received("tools/list").len(), 2);
    assert_eq!(world.fake().pids().len(), 1);
}

#[test]
fn what_a_server_adds_while_it_runs_is_listed() {
    let grow = ["late_tool", "late_prompt", "late://resource"].map(|name| Step::Show(name.into()));
    let fake = Fake::tool("grow", grow)
        .with(Item::tool("late_tool").hidden())
        .with(Item::prompt("late_prompt").hidden())
        .with(Item::resource("late://resource").hidden());
    let world = World::with_server(fake);
    let http = world.http();
    let has_late = || {
        ["tools", "prompts", "resources"]
            .map(|list| http.get(&format!("/v1/{list}")).text().contains("late"))
    };

    assert_eq!(has_late(), [false; 3]);
    http.post("/v1/call", json!({"server": "fake", "tool": "grow"}))
        .ok();
    assert_eq!(has_late(), [true; 3]);
}
