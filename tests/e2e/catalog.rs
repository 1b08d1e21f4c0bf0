use mcpx_harness::{Fake, Item, World, contains, json};

fn notes() -> Fake {
    let id = json!({"type": "string", "description": "Which note"});
    let input = json!({"type": "object", "properties": {"id": id, "rev": {"type": "integer", "minimum": 1}}, "required": ["id"]});
    let output = json!({"type": "object", "properties": {"tags": {"type": "array", "items": {"type": "string"}}}, "required": ["tags"]});
    let get = Item::tool("get")
        .field("description", "Gets a note. It must exist.")
        .field("inputSchema", input)
        .field("outputSchema", output);
    Fake::new().with(get).with(Item::tool("drop-all"))
}

fn many(count: usize) -> Fake {
    let names = Vec::from_iter((0..count).map(|number| format!("tool_number_{number}")));
    Fake::tools(names.iter().map(String::as_str))
}

#[test]
fn the_catalog_says_less_of_each_tool_as_the_budget_shrinks() {
    let world = World::with_servers([("notes", notes())]);
    let within = |budget| world.mcpx(["catalog", "--budget", budget]).stdout();
    assert_eq!(
        world.mcpx(["catalog"]).stdout(),
        "notes (2 tools)\n  get({id: string, rev?: number}) // Gets a note\n  \"drop-all\"()\n"
    );
    assert_eq!(
        within("24"),
        "notes (2 tools)\n  get({id: string, rev?: number})\n  \"drop-all\"()\n"
    );
    assert_eq!(within("12"), "notes (2 tools)\n  get \"drop-all\"\n");
    assert_eq!(within("9"), "notes (2 tools)\n  get +1\n");
    world
        .mcpx(["catalog", "--budget", "6"])
        .assert()
        .stdout("notes (2 tools)\n")
        .stderr(contains("holds 0 of 2 tools"));
}

#[test]
fn no_budget_is_ever_exceeded_and_a_large_server_crowds_out_no_other() {
    let world = World::with_servers([("huge", many(300)), ("notes", notes()), ("mid", many(9))]);
    let http = world.http();
    for budget in (0..60).chain([100, 500, 1000, 2000]) {
        let catalog = http.get(&format!("/v1/catalog?budget={budget}")).ok();
        let text = catalog["text"].as_str().unwrap();
        assert!(text.len() <= 3 * budget, "{budget}: {text}");
        assert!(
            budget < 100 || text.contains("Gets a note"),
            "{budget}: {text}"
        );
        assert_eq!(catalog["total"], 311);
    }
    assert_eq!(http.get("/v1/catalog?budget=9000").ok()["shown"], 311);
}

#[test]
fn a_servers_description_gives_way_to_its_name_and_its_tools() {
    let world = World::with_servers([("notes", notes())]);
    let about = "Keeps the notes of a whole team in one place";
    world.set("mcpServers.notes.mcpx.description", about);
    assert!(world.mcpx(["catalog"]).stdout().contains(about));
    assert_eq!(
        world.mcpx(["catalog", "--budget", "12"]).stdout(),
        "notes (2 tools)\n  get \"drop-all\"\n"
    );
}

#[test]
fn types_declares_a_namespace_or_one_tool() {
    let world = World::with_servers([("notes", notes()), ("other", many(1))]);
    assert_eq!(
        world.mcpx(["types", "notes.get"]).stdout(),
        "declare const tools: Tools;
interface Tools {
  notes: {
    /** Gets a note. It must exist. */
    get(args: {
      /** Which note */
      id: string;
      /** @minimum 1 */
      rev?: number;
    }): Promise<{
      tags: string[];
    }>;
  };
}
"
    );
    let namespace = world.mcpx(["types", "notes"]).stdout();
    assert!(namespace.contains("\"drop-all\"(args?: ") && !namespace.contains("other"));
    assert!(world.mcpx(["types"]).stdout().contains("tool_number_0"));
    world
        .mcpx(["types", "notes.gte"])
        .assert()
        .code(1)
        .stderr(contains("unknown tool `notes.gte`"));
}

#[test]
fn a_host_gets_the_catalog_and_the_types() {
    let world = World::with_servers([("notes", notes())]);
    let mut mcp = world.mcp();
    let mut text =
        |tool, arguments| mcp.call(tool, arguments).result()["content"][0]["text"].to_string();
    assert_eq!(
        text("mcpx_catalog", json!({"budget": 6})),
        r#""notes (2 tools)\n""#
    );
    let declared = text("mcpx_types", json!({"namespace": "notes", "tool": "get"}));
    assert!(declared.contains("tags: string[]") && !declared.contains("drop-all"));
}

#[test]
fn the_client_is_a_module_with_the_types_of_a_namespace() {
    let world = World::with_servers([("notes", notes()), ("other", many(1))]);
    let module = world.mcpx(["types", "notes", "--client"]).stdout();
    assert!(module.contains("export function connect(") && module.contains("tags: string[]"));
    assert!(!module.contains("tool_number_0"));
}

#[test]
fn mcpx_catalog_names_a_server_that_has_failed() {
    let broken = Fake::tools(["lost"]).on_start([mcpx_harness::Step::Exit(1)]);
    let world = World::with_servers([("good", Fake::tools(["work"])), ("broken", broken)]);
    let reply = world.mcp().call("mcpx_catalog", "{}");
    assert!(reply.text().contains("work"), "{reply:?}");
    let failure = reply.result()["content"][1]["text"].to_string();
    assert!(failure.contains("server `broken`"), "{reply:?}");
}

#[test]
fn a_reference_to_an_anchor_has_its_type() {
    let schema = json!({
        "type": "object",
        "properties": {"page": {"$ref": "#page"}, "old": {"$ref": "#old"}, "far": {"$ref": "#far"}},
        "$defs": {
            "a/b": {"$anchor": "page", "type": "integer"},
            "c": {"anyOf": [{"$id": "#old", "type": "boolean"}]},
            "d": {"$id": "other.json", "$anchor": "far", "type": "string"},
        },
    });
    let world =
        World::with_server(Fake::new().with(Item::tool("find").field("inputSchema", schema)));
    let types = world.mcpx(["types", "fake.find"]).stdout();
    for expected in ["page_1 = number;", "old_1 = boolean;", "far?: unknown;"] {
        assert!(types.contains(expected), "{types}");
    }
}
