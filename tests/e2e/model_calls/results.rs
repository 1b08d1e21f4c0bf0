//! Large results, images, and `mcpx_artifact`.

use mcpx_harness::{Fake, Mcp, Message, Step, Value, World, filler, json, raw};

use super::{assert_says, blocks, exec, said};
use crate::tokens::{bearing, serving};

fn giving(result: Value) -> World {
    World::with_server(Fake::tool("get", [Step::Result(raw(result))]))
}

fn get(mcp: &mut Mcp) -> Message {
    mcp.call("mcpx_call", json!({"tool": "fake.get"}))
}

#[track_caller]
fn link(answer: &Message) -> Value {
    let links = blocks(answer, "resource_link");
    assert_eq!(links.len(), 1, "{answer:?}");
    links[0]["uri"].clone()
}

fn image(mime_type: &str, bytes: usize) -> Value {
    let signature = (mime_type == "image/png").then_some("iVBORw0KGgoA");
    let data = signature.unwrap_or_default().to_owned() + &"AAEC".repeat(bytes / 4);
    json!({"type": "image", "data": data, "mimeType": mime_type})
}

fn stored(world: &World, artifact: Value) -> Value {
    world.http().post("/v1/artifacts", artifact).ok()["uri"].take()
}

#[test]
fn a_large_result_is_cut_and_all_of_it_can_be_read_in_parts() {
    let world = World::with_server(Fake::tool("get", [Step::Big(100_000)]));
    let mut mcp = world.mcp();
    let answer = get(&mut mcp);
    assert!(answer.raw.len() < 2500, "{}", answer.raw.len());
    assert_says(&answer, "[Cut at 1000 of 100000 bytes.");

    let (uri, mut whole) = (link(&answer), answer.text()[..1000].to_owned());
    for _ in 0..2 {
        let asked = json!({"uri": uri, "offset": whole.len(), "length": 1_000_000});
        let part = mcp.call("mcpx_artifact", asked);
        assert!(part.text().len() <= 64 << 10);
        whole += part.text();
    }
    assert!(whole == filler(100_000));
}

#[test]
fn a_part_has_whole_characters_and_says_where_the_next_begins() {
    let world = World::new();
    let uri = stored(&world, json!({"name": "a.txt", "text": "abécd"}));
    let mut mcp = world.mcp();
    let mut read = |asked: Value| said(&mcp.call("mcpx_artifact", asked));
    assert_eq!(
        read(json!({"uri": uri, "length": 3})),
        "abé\n[Bytes 0 to 4 of 6. The next offset is 4.]"
    );
    assert_eq!(
        read(json!({"uri": uri, "offset": 4})),
        "cd\n[Bytes 4 to 6 of 6. That is the end.]"
    );
    assert!(read(json!({"uri": uri, "offset": 7})).contains("past its end"));
    assert!(read(json!({"uri": "a.txt"})).ends_with("`a.txt`; it may have expired"));
}

#[test]
fn a_token_reads_no_artifact_of_another_caller() {
    let world = serving(Fake::tools(["work"]));
    let uri = stored(&world, json!({"name": "a.txt", "text": "private"}));
    let mut mcp = Mcp::over_http(bearing(&world, "ann --level exec"), "/mcp").ready();
    let by_tool = mcp.call("mcpx_artifact", json!({"uri": uri}));
    for answer in [by_tool, exec(&mut mcp, &format!("readResource({uri})"))] {
        assert_says(&answer, "unknown artifact");
    }
}

#[test]
fn large_structured_content_is_kept_once_and_a_script_filters_it() {
    let items = Vec::from_iter((0..200).map(|id| json!({"id": id})));
    let value = json!({"items": items});
    let text = json!({"type": "text", "text": value.to_string()});
    let world = giving(json!({"content": [text], "structuredContent": value, "_meta": {"a": 1}}));
    let mut mcp = world.set("exec.inlineLimit", "1KiB").mcp();
    let answer = get(&mut mcp);
    assert_says(&answer, "Its shape is {items: {id: number}[]}.");
    assert_eq!(answer.result().get("structuredContent"), None);
    assert_eq!(answer.result()["_meta"]["a"], 1);
    let source = format!("(await readResource({})).items.at(-1).id", link(&answer));
    assert_eq!(exec(&mut mcp, &source).text(), "199");
}

#[test]
fn a_result_is_bounded_wherever_its_bulk_is() {
    let bulk = "x".repeat(20_000);
    let resource = json!({"type": "resource", "resource": {"uri": "a://b", "text": bulk}});
    for result in [
        json!({"content": [resource]}),
        json!({"content": [image("image/tiff", 20_000)]}),
        json!({"content": [], "_meta": {"a": bulk}}),
        json!({"content": [{"type": "text", "text": bulk}], "isError": true}),
    ] {
        let world = giving(result.clone());
        let answer = get(&mut world.set("exec.inlineLimit", "1KiB").mcp());
        assert!(answer.raw.len() < 2500, "{answer:?}");
        link(&answer);
        assert_eq!(
            answer.result()["isError"] == true,
            result["isError"] == true
        );
    }
}

#[test]
fn a_result_that_cannot_be_kept_is_still_bounded() {
    let world = World::with_server(Fake::tool("get", [Step::Big(100_000)]));
    let mut mcp = world.set("artifacts.quota", "1B").mcp();
    for answer in [get(&mut mcp), exec(&mut mcp, "tools.fake.get()")] {
        assert!(answer.raw.len() < 80_000);
        assert_says(&answer, "The rest could not be kept");
    }
}

#[test]
fn a_screenshot_passes_whole_and_its_copy_does_not() {
    let shot = image("image/png", 100_000);
    let plain = json!({"content": [shot]});
    assert!(*get(&mut giving(plain.clone()).mcp()).result() == plain);

    let answer = get(&mut giving(json!({"content": [shot], "structuredContent": plain})).mcp());
    assert!(blocks(&answer, "image") == [&shot] && answer.raw.len() < 102_000);
}

#[test]
fn only_an_image_that_models_take_is_shown() {
    let world = World::new();
    let mut mcp = world.mcp();
    let (png, svg) = (image("image/png", 4), image("image/svg+xml", 8));
    let answer = exec(&mut mcp, &format!("emit({png}); ({svg})"));
    assert_eq!(blocks(&answer, "image"), [&png]);

    let links = blocks(&answer, "resource_link");
    let mut read = |index: usize| mcp.call("mcpx_artifact", json!({"uri": links[index]["uri"]}));
    assert_eq!(blocks(&read(1), "image"), [&png]);
    assert_says(&read(0), "neither text nor an image");
}

#[test]
fn an_image_is_judged_by_its_content() {
    let world = World::new();
    let (png, mut mcp) = (image("image/png", 4), world.mcp());
    let mut shown = |data: &Value| {
        let block = json!({"type": "image", "data": data, "mimeType": "image/gif"});
        let answer = exec(&mut mcp, &format!("({block})"));
        Vec::from_iter(blocks(&answer, "image").into_iter().cloned())
    };
    assert!(shown(&json!("")).is_empty() && shown(&json!("AAEC")).is_empty());
    assert_eq!(shown(&png["data"].clone()), [png]);
}

#[test]
fn a_servers_error_is_bounded_and_keeps_its_code() {
    let bulk = "x".repeat(20_000);
    for error in [
        json!({"code": -32603, "message": bulk}),
        json!({"code": -32603, "message": "no", "data": bulk}),
    ] {
        let world = World::with_server(Fake::tool("get", [Step::Error(raw(error))]));
        let answer = get(&mut world.set("exec.inlineLimit", "1KiB").mcp());
        assert!(answer.raw.len() < 2500, "{}", answer.raw.len());
        assert!(answer.raw.contains("-32603"), "{answer:?}");
    }
}
