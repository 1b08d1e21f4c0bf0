//! `readResource` and `listResources`.

use mcpx_harness::{Fake, Item, Step, World, json, raw};

use crate::sandbox::{denied, exec, trying};

const SIDES: [&[&str]; 2] = [&[], &["--remote"]];

fn world() -> World {
    let picture =
        json!({"contents": [{"uri": "pic://a", "mimeType": "image/png", "blob": "AAEC"}]});
    let fake = Fake::new()
        .with(Item::resource("note://list").text("[1, 2]"))
        .with(Item::resource("pic://a").steps([Step::Result(raw(picture))]))
        .with(Item::template("note://by/{id}").text("note {id}"));
    World::with_server(fake)
}

#[test]
fn a_script_reads_resources_and_parts_of_artifacts() {
    let world = world();
    let source = "const { uri } = await artifact('a.txt', 'abcdef');
        [readResource('fake', 'note://list'), readResource('mcpx://fake/note://by/7'),
         readResource('fake', 'pic://a'), readResource(uri, { offset: 2, length: 3 })]";
    let image = json!({"type": "image", "data": "AAEC", "mimeType": "image/png"});
    for side in SIDES {
        let read = exec(&world, source).args(side).json();
        assert_eq!(read, json!([[1, 2], "note 7", [image], "cde"]));
    }
}

#[test]
fn a_script_lists_resources_and_templates() {
    let world = world();
    let source = "(await listResources('fake')).map((it) => it.uri ?? it.uriTemplate)";
    for side in SIDES {
        let listed = exec(&world, source).args(side).json();
        assert_eq!(listed, json!(["note://list", "pic://a", "note://by/{id}"]));
    }
}

#[test]
fn a_script_reads_only_what_it_is_offered() {
    let world = world();
    world.add_server("other", Fake::tools(["work"]));
    let source = trying(&[
        "readResource('fake', 'note://list')",
        "readResource('mcpx://fake/note://list')",
        "listResources('fake')",
    ]);
    for flags in [["--ns", "other"], ["--permissions", "none"]] {
        assert_eq!(exec(&world, &source).args(flags).json(), denied(3));
    }
    assert!(world.fake().received("resources/read").is_empty());
}

#[test]
fn with_approve_a_read_waits_for_the_caller() {
    let world = world();
    let source = "readResource('fake', 'note://list')";
    let options = json!({"approve": true, "stopAtQuestion": true});
    let run = json!({"source": source, "options": options});
    let stopped = world.http().post("/v1/exec", run).assert_status(409).text();
    assert!(stopped.contains("fake.resources/read"), "{stopped}");
    assert!(world.fake().received("resources/read").is_empty());
}
