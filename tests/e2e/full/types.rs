//! The generated TypeScript, under the real compiler.

use mcpx_harness::{Fake, Item, Run, Step, Value, World, claim, contains, json};

use super::{installed, node, node_path, official, open_endpoint};

/// Checks the files of the world under `--strict`.
fn tsc(world: &World, files: &[&str]) -> Run {
    node(world, &installed("node_modules/typescript/lib/tsc.js"))
        .args([
            "--strict",
            "--noEmit",
            "--skipDefaultLibCheck",
            "--allowImportingTsExtensions",
        ])
        .args(["--target", "es2022", "--module", "preserve"])
        .args(files)
}

fn hostile_schemas() -> Vec<Value> {
    let to = |name: &str| json!({"$ref": format!("#/$defs/{name}")});
    let words = "ends */ here\n// @ts-expect-error\u{2028}`${x}` \\";
    let choice = |key: usize| {
        let option = |value: usize| json!({"properties": {format!("k{key}_{value}"): true}});
        json!({"oneOf": Vec::from_iter((0..10).map(option))})
    };
    let deep = (0..40).fold(
        json!({"type": "string"}),
        |inner, _| json!({"items": inner}),
    );
    vec![
        json!({"properties": {"next": {"$ref": "#"}, "all": {"items": {"$ref": "#"}}}}),
        json!({"$ref": "#"}),
        json!({"$ref": "#/$defs/a", "$defs": {"a": {"anyOf": [to("b"), {"type": "null"}]}, "b": {"allOf": [to("a")]}}}),
        json!({"properties": {"x": to("string"), "y": to("a b"), "z": to("gone")}, "$defs": {"string": {"additionalProperties": to("string")}, "a b": false}}),
        json!({"properties": {"new": {"description": words, "default": words}, "__proto__": true, "": {"enum": [words, -1.5e300, null]}}, "additionalProperties": {"type": "number"}}),
        json!({"properties": {"t": {"prefixItems": [true, {"type": ["null", "string"]}], "minItems": 1}}, "required": ["t", "t", 3]}),
        json!({"properties": {"t": to("t")}, "$defs": {"t": {"prefixItems": [to("t")], "items": to("t")}}}),
        json!({"allOf": Vec::from_iter((0..8).map(choice))}),
        json!({"type": 7, "properties": [], "description": "@ts-expect-error"}),
        json!({"properties": {"deep": deep}}),
    ]
}

#[test]
fn hostile_names_and_schemas_compile() {
    let names = [
        "delete",
        "2fa",
        "a-b",
        "a.b",
        "new",
        "constructor",
        "\"; é",
        "__proto__",
        "x*/y",
        "c-d",
    ];
    let tools = names.iter().zip(hostile_schemas()).map(|(name, schema)| {
        Item::tool(name)
            .field("description", "*/ @ts-expect-error\n*/")
            .field("inputSchema", schema.clone())
            .field("outputSchema", schema)
    });
    let world = World::with_servers([("class", tools.fold(Fake::new(), Fake::with))]);

    claim("promise:types.always-compile");
    world.write("types.d.ts", world.mcpx(["types"]).stdout());
    world.write("client.ts", world.http().get("/v1/client.ts").text());
    let uses = names.map(|name| format!("tools.class[{}];", json!(name)));
    world.write(
        "use.ts",
        uses.concat() + "tools.class.delete({next: {all: [{}]}});",
    );
    tsc(&world, &["types.d.ts", "client.ts", "use.ts"])
        .assert()
        .success();
}

#[test]
fn a_results_type_comes_from_the_output_schema() {
    let world = World::new();
    let everything = official("server-everything/dist/index.js");
    world.set(
        "mcpServers.all",
        json!({"command": node_path(), "args": [everything]}),
    );

    claim("promise:types.from-output-schema");
    world.write("types.d.ts", world.mcpx(["types", "all"]).stdout());
    world.write(
        "use.ts",
        r#"export const weather = await tools.all["get-structured-content"]({ location: "Chicago" });
           export const degrees: number = weather.temperature;
           export const wrong: string = weather.temperature;"#,
    );
    let said = tsc(&world, &["types.d.ts", "use.ts"]).assert().failure();
    let said = String::from_utf8_lossy(&said.get_output().stdout);
    assert!(
        said.starts_with("use.ts(3,") && said.lines().count() == 1,
        "{said}"
    );
}

#[test]
fn the_client_calls_tools_from_a_program_of_ones_own() {
    let world = World::with_servers([
        ("demo", Fake::demo()),
        ("bad", Fake::tool("x", [Step::ToolError("no".into())])),
    ]);
    let endpoint = open_endpoint(&world);
    world.write("client.mts", world.mcpx(["types", "--client"]).stdout());
    let program = world.write(
        "main.mts",
        r#"import { connect } from "./client.mts";
           const { tools } = connect({ endpoint: process.argv[2], session: "mine" });
           console.log(JSON.stringify(await tools.demo.add({ a: 2, b: 3 })));
           await tools.bad.x();"#,
    );
    let run = node(&world, &program).args([endpoint]).assert();
    run.failure()
        .stdout("{\"sum\":5}\n")
        .stderr(contains("ToolError: no"));
    assert_eq!(
        world.mcpx(["log", "--json", "--server", "demo"]).json()[0]["session"],
        "mine"
    );
}

#[test]
fn the_client_keeps_large_integers_whole() {
    let ids = r#"{"id":9007199254740993,"small":7}"#;
    let fake = Fake::tool("echo", [Step::Echo]).with(Item::tool("ids").text(ids));
    let world = World::with_server(fake);
    let endpoint = open_endpoint(&world);
    world.write("client.mts", world.mcpx(["types", "--client"]).stdout());
    let program = world.write(
        "main.mts",
        r#"import { connect } from "./client.mts";
           const { tools } = connect({ endpoint: process.argv[2] });
           const { id, small } = await tools.fake.echo(await tools.fake.ids());
           console.log(`${id} ${typeof id} ${typeof small}`);"#,
    );
    let printed = node(&world, &program).args([endpoint]).stdout();
    assert_eq!(printed, "9007199254740993 bigint number\n");
}
