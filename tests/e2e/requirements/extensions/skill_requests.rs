//! The gateway as the client of servers with the skills extension.

use std::io::ErrorKind;
use std::net::TcpListener;

use mcpx_harness::{Fake, Item, Mcp, Step, Value, Via, World, claim, gap, json, raw};

use super::{MODERN, READ, SKILLS};
use crate::client::each;
use crate::skills::{RELAYED, ask, baker, children, listed, verify};

const MAIN: &str = "skill://bake/SKILL.md";

fn caller(world: &World) -> Mcp {
    world.client(Via::Http, MODERN)
}

fn text_of(mcp: &mut Mcp, uri: &str) -> String {
    let read = ask(mcp, READ, uri);
    read["contents"][0]["text"].as_str().unwrap().to_owned()
}

/// The URIs of the servers' skills.
fn relayed(mcp: &mut Mcp) -> Vec<String> {
    let skills = mcp.list("skills/list", "skills");
    let uris = skills
        .iter()
        .map(|it| it["uri"].as_str().unwrap().to_owned());
    uris.filter(|it| !it.starts_with("skill://mcpx/")).collect()
}

/// It gives this entry for any skill.
fn giving(fake: Fake, skill: Value) -> Fake {
    fake.on("skills/get", [Step::Result(raw(json!({"skill": skill})))])
}

#[test]
fn a_server_that_does_not_declare_directories_is_asked_for_none() {
    let declared = json!({"resources": {}, "extensions": {SKILLS: {"directoryRead": false}}});
    let fake = baker(MODERN).script(|it| it.capabilities = declared.as_object().cloned());
    let world = World::with_server(fake);

    claim("requirement:client.skills.directories-if-declared");
    let (names, _) = children(&mut caller(&world), "mcpx://fake/skill://bake");
    assert_eq!(names, json!(["SKILL.md", "recipes"]));
    assert!(world.fake().received("resources/directory/read").is_empty());
}

#[test]
fn a_file_is_fetched_only_when_it_is_read() {
    let world = World::with_server(baker(MODERN));
    let mut mcp = caller(&world);

    claim("requirement:client.skills.fetches-lazily");
    listed(&mut mcp, RELAYED);
    ask(&mut mcp, "skills/get", RELAYED);
    assert!(world.fake().received(READ).is_empty());
    text_of(&mut mcp, RELAYED);
    assert_eq!(each(&world.fake().received(READ), "uri"), json!([MAIN]));
}

#[test]
fn a_skills_first_segment_is_not_connected_to() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let uri = format!("skill://{}/bake/SKILL.md", listener.local_addr().unwrap());
    let world = World::with_server(baker(MODERN).with(Item::resource(&uri).text("Knead.")));

    claim("requirement:client.skills.authority-is-no-host");
    assert_eq!(text_of(&mut caller(&world), &uri), "Knead.");
    assert_eq!(listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}

#[test]
fn a_resource_is_no_skill_by_its_scheme() {
    let world = World::with_server(baker(MODERN).with(Item::resource("skill://pose/SKILL.md")));

    claim("requirement:client.skills.scheme-proves-nothing");
    let skills = relayed(&mut caller(&world));
    assert_eq!(skills, [RELAYED, "mcpx://fake/skill://brew/SKILL.md"]);
}

/// Two servers that give themselves one name, and have different skills at one URI.
fn rivals() -> World {
    World::with_servers(["a", "b"].map(|name| {
        let fake = Fake::new().revision(MODERN);
        (name, fake.skill("bake", [("SKILL.md", name)]))
    }))
}

#[test]
fn skills_at_one_uri_are_told_apart_by_their_servers_namespaces() {
    let world = rivals();
    let mut mcp = caller(&world);

    claim("requirement:client.skills.known-by-server-and-uri");
    claim("requirement:client.skills.own-label");
    let uris = relayed(&mut mcp);
    assert_eq!(uris, ["a", "b"].map(|it| format!("mcpx://{it}/{MAIN}")));
    for (uri, body) in uris.iter().zip(["\na", "\nb"]) {
        assert!(text_of(&mut mcp, uri).ends_with(body));
        let skill = listed(&mut mcp, uri);
        verify(&mut mcp, &skill);
    }
}

#[test]
fn a_passed_through_skill_hides_no_other_servers() {
    gap(
        "skills.shadowed-in-pass-through",
        || {
            let world = rivals();
            world.set("mcp.passthrough", "a,b");
            relayed(&mut caller(&world))
        },
        |uris| assert_eq!(uris.len(), 2),
    );
}

#[test]
fn two_skills_of_one_name_are_both_kept() {
    let uris = ["home", "shop"].map(|it| format!("skill://{it}/bake/SKILL.md"));
    let entry = |uri| json!({"uri": uri, "frontmatter": {"name": "bake"}, "resources": "dynamic"});
    let page = json!({"skills": uris.each_ref().map(entry)});
    let world = World::with_server(baker(MODERN).on("skills/list", [Step::Result(raw(page))]));

    claim("requirement:client.skills.names-may-repeat");
    let skills = relayed(&mut caller(&world));
    assert_eq!(skills, uris.map(|it| format!("mcpx://fake/{it}")));
}

#[test]
fn the_largest_skill_that_must_be_taken_is_taken() {
    const LARGE: usize = 16 << 20;
    let file = |name: &str, size| json!({"uri": format!("skill://bake/{name}"), "size": size});
    let mut files = Vec::from_iter((1..512).map(|at| file(&at.to_string(), 0)));
    files.push(file("large", LARGE));
    let large = Item::resource("skill://bake/large").steps([Step::Big(LARGE)]);
    let skill = json!({"uri": MAIN, "frontmatter": {"name": "bake"}, "resources": files});
    let world = World::with_server(giving(baker(MODERN).with(large), skill));
    let mut mcp = caller(&world);

    claim("requirement:client.skills.takes-largest-skill");
    let got = ask(&mut mcp, "skills/get", RELAYED);
    assert_eq!(got["skill"]["resources"].as_array().unwrap().len(), 512);
    assert_eq!(
        text_of(&mut mcp, "mcpx://fake/skill://bake/large").len(),
        LARGE
    );
}

/// Reads a file of a skill whose server gave this entry, and requires a refusal that says `what`.
#[track_caller]
fn assert_refused(path: &str, name: &str, resources: Value, what: &str) -> World {
    let skill = json!({"uri": MAIN, "frontmatter": {"name": name}, "resources": resources});
    let world = World::with_server(giving(baker(MODERN), skill));
    let mut mcp = caller(&world);
    ask(&mut mcp, "skills/get", RELAYED);
    let read = mcp.request(
        READ,
        json!({"uri": format!("mcpx://fake/skill://bake/{path}")}),
    );
    assert!(read.error()["message"].as_str().unwrap().contains(what));
    world
}

#[test]
fn a_file_that_contradicts_its_entry_is_refused_once_that_is_fetched_afresh() {
    let (path, uri) = ("recipes/rye.md", "skill://bake/recipes/rye.md");
    let digest = format!("sha256:{}", "0".repeat(64));

    claim("requirement:client.skills.files-verified");
    claim("requirement:client.skills.gets-by-main-file");
    for (what, file) in [
        ("size", json!({"uri": uri, "size": 1})),
        ("digest", json!({"uri": uri, "digest": digest})),
    ] {
        let world = assert_refused(path, "bake", json!([file]), what);
        let asked = world.fake().received("skills/get");
        assert_eq!(each(&asked, "uri"), json!([MAIN, MAIN]));
    }
}

#[test]
fn a_main_file_whose_frontmatter_contradicts_its_entry_is_refused() {
    claim("requirement:client.skills.frontmatter-verified");
    assert_refused("SKILL.md", "burn", json!("dynamic"), "frontmatter");
}
