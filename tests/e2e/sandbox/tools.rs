//! The globals that reach the gateway.

use mcpx_harness::{Fake, Item, Step, World, claim, json, raw};

use super::{exec, fails, trying};

fn giving(name: &str, result: &str) -> Item {
    Item::tool(name).steps([Step::Result(raw(result))])
}

#[test]
fn a_tool_is_called_in_any_spelling() {
    let world = World::with_server(Fake::tool("get-it.now", [Step::Echo]));
    world.set("diagnose.preflight", false);
    let source = trying(&[
        "tools.fake['get-it.now']({ n: 1 })",
        "tools.fake.get_it_now({ n: 2 })",
        "call('fake.get-it.now', { n: 3 })",
        "call('fake', 'get_it_now', { n: 4 })",
        "tools.fake.get_it_now()",
        "tools.fake.get_it_now([5])",
        "tools.fake.absent()",
    ]);
    let expected =
        json!([{ "n": 1 }, { "n": 2 }, { "n": 3 }, { "n": 4 }, {}, "TypeError", "Error"]);
    assert_eq!(exec(&world, &source).json(), expected);
}

#[test]
fn a_result_is_its_structure_or_else_its_text_or_else_its_blocks() {
    let image = json!({ "type": "image", "data": "AA==", "mimeType": "image/png" });
    let mixed = json!([{ "type": "text", "text": "see" }, image]);
    let fake = Fake::new()
        .with(giving(
            "a",
            r#"{"content":[{"type":"text","text":"x"}],"structuredContent":{"s":1}}"#,
        ))
        .with(Item::tool("b").text("[1,\n 2]"))
        .with(Item::tool("c").text("42"))
        .with(Item::tool("d").text("[not JSON"))
        .with(giving("e", &json!({ "content": mixed }).to_string()));
    let source = "Promise.all([...'abcde'].map((name) => tools.fake[name]()))";
    let expected = json!([{ "s": 1 }, [1, 2], "42", "[not JSON", mixed]);
    assert_eq!(exec(&World::with_server(fake), source).json(), expected);
}

#[test]
fn a_failed_tool_throws_a_tool_error() {
    let world = World::with_server(Fake::tool("boom", [Step::ToolError("no luck".into())]));
    let source = "tools.fake.boom().catch((e) =>
        [e instanceof ToolError, e.message, e.namespace, e.tool, e.result.isError])";
    assert_eq!(
        exec(&world, source).stdout(),
        "[true,\"no luck\",\"fake\",\"boom\",true]\n"
    );
    fails(
        exec(&world, "tools.fake.boom(); 1"),
        1,
        "ToolError: fake.boom: no luck",
    );
}

#[test]
fn a_large_integer_passes_from_a_result_into_arguments_unchanged() {
    let ids = r#"{"id":9007199254740993,"low":[-18446744073709551617],"half":0.5}"#;
    let fake = Fake::tool("echo", [Step::Echo])
        .with(giving(
            "structured",
            &format!(r#"{{"content":[],"structuredContent":{ids}}}"#),
        ))
        .with(Item::tool("text").text(ids));
    let source = "emit(await tools.fake.echo(await tools.fake.structured()));
        JSON.stringify(await tools.fake.echo({ ...(await tools.fake.text()) }))";

    claim("promise:exec.large-integers");
    assert_eq!(
        exec(&World::with_server(fake), source).stdout(),
        format!("{ids}\n{ids}\n")
    );
}

#[test]
fn a_script_finds_and_describes_tools() {
    let world = World::with_server(Fake::tools(["get-note", "get_item", "put"]));
    let source = trying(&[
        "(await search('note')).map((tool) => tool.name)",
        "(await search('get', { limit: 1 })).length",
        "(await describe('fake.get_note')).name",
        "(await describe('fake')).length",
        "describe('fake.absent')",
        "[Object.keys(tools), Object.keys(tools.fake).length, 'put' in tools.fake]",
    ]);
    let expected = json!([["get-note"], 1, "get-note", 3, "Error", [["fake"], 3, true]]);
    assert_eq!(exec(&world, &source).json(), expected);
}

#[test]
fn ns_hides_the_other_namespaces() {
    let world = World::with_servers(["a", "b"].map(|name| (name, Fake::tool("get", [Step::Echo]))));
    let source = trying(&[
        "tools.a.get()",
        "tools.b.get()",
        "describe('b.get')",
        "(await search('get')).map((tool) => tool.namespace)",
    ]);
    let seen = exec(&world, &source).args(["--ns", "a"]).json();
    assert_eq!(
        seen,
        json!([{}, "PermissionDenied", "PermissionDenied", ["a"]])
    );
    assert!(world.upstream("b").received("tools/call").is_empty());
}

#[test]
fn an_artifact_is_text_bytes_or_a_block() {
    let source = "const stored = await Promise.all([
            artifact('a.csv', 'é'),
            artifact('b', new Uint8Array([9, 0, 255, 2]).subarray(1)),
            artifact('c', { type: 'image', data: 'AAAAAA==', mimeType: 'image/png' }),
            artifact('d', 'x', { mimeType: 'text/html' }),
        ]);
        stored.map((it) => [it.name, it.size, it.mimeType])";
    let expected = json!([
        ["a.csv", 2, "text/csv"],
        ["b", 3, "application/octet-stream"],
        ["c", 4, "image/png"],
        ["d", 1, "text/html"]
    ]);
    assert_eq!(exec(&World::new(), source).json(), expected);
}

#[test]
fn a_misused_artifact_throws() {
    let world = World::new();
    world.write("empty", "");
    let misuses = [
        "artifact()",
        "artifact('a')",
        "artifact('a', null)",
        "artifact('a', 5)",
        "artifact('a', { content: 'x' })",
        "artifact({ name: 'a', content: 'x' })",
        "artifact('a', Promise.resolve('x'))",
        "artifact('a', 'x', 'no type')",
        "artifact('', 'x')",
        "artifact('a', '')",
        "artifact('a', new Uint8Array())",
        "artifact('a', { path: 'empty' })",
    ];

    claim("promise:artifact.misuse-throws");
    let thrown = super::under("read", &world, &trying(&misuses)).json();
    assert_eq!(thrown, json!(vec!["TypeError"; misuses.len()]));
}
