use mcpx_harness::{Value, World};

use crate::command_line::snapshots::assert_snapshot;

#[test]
fn help_describes_a_nested_command() {
    let lines = ["help servers add", "help absent"];
    assert_snapshot(&World::new(), "nested-help", &lines);
}

#[test]
fn the_man_page_has_a_section_for_each_command() {
    let page = World::new().mcpx(["man"]).stdout();
    assert!(page.contains(".SH \"mcpx settings set\""), "{page}");
    let example = ".SS EXAMPLES\n.nf\nmcpx settings get pool.callTimeout\n.fi\n";
    assert!(page.contains(example), "{page}");
}

#[test]
fn completion_offers_a_commands_settings() {
    let script = World::new().mcpx(["completion", "fish"]).stdout();
    assert!(script.contains("-l search-limit"), "{script}");
}

#[test]
fn documents_can_be_had_as_json() {
    let world = World::new();
    assert_eq!(
        world.mcpx(["help", "--json"]).json()["text"],
        world.mcpx(["help"]).stdout()
    );
}

#[test]
fn the_openapi_document_is_whole_and_is_what_the_daemon_serves() {
    let world = World::new();
    let document = world.mcpx(["openapi"]).json();

    let request =
        &document["paths"]["/v1/call"]["post"]["requestBody"]["content"]["application/json"];
    assert_eq!(
        request["schema"]["$ref"],
        "#/components/schemas/CallRequest"
    );
    assert_references_resolve(&document, &document);
    assert_eq!(world.http().get("/v1/openapi.json").ok(), document);
}

fn assert_references_resolve(part: &Value, document: &Value) {
    if let Some(target) = part["$ref"].as_str() {
        assert!(document.pointer(&target[1..]).is_some(), "{target}");
    }
    let members = part
        .as_object()
        .into_iter()
        .flat_map(|members| members.values());
    for inner in members.chain(part.as_array().into_iter().flatten()) {
        assert_references_resolve(inner, document);
    }
}
