use mcpx_harness::{Fake, Mcp, Revision, Value, Via, World, claim, each_revision, json};
use sha2::{Digest, Sha256};

use crate::column;

pub const OWN: &str = "skill://mcpx/SKILL.md";
pub const RELAYED: &str = "mcpx://fake/skill://bake/SKILL.md";

pub fn baker(revision: Revision) -> Fake {
    let files = [
        ("SKILL.md", "Knead."),
        ("recipes/rye.md", "Rye é"),
        ("recipes/old/oat.md", "Oat"),
    ];
    Fake::new()
        .revision(revision)
        .skill("bake", files)
        .skill("brew", [])
        .page_size(1)
}

pub fn ask(mcp: &mut Mcp, method: &str, uri: &str) -> Value {
    mcp.request(method, json!({"uri": uri})).result().clone()
}

pub fn listed(mcp: &mut Mcp, uri: &str) -> Value {
    let skills = mcp.list("skills/list", "skills");
    let found = skills.iter().find(|skill| skill["uri"] == uri);
    found
        .unwrap_or_else(|| panic!("no {uri} in {skills:?}"))
        .clone()
}

/// The names on every page of a directory, and how many pages there were.
pub fn children(mcp: &mut Mcp, uri: &str) -> (Value, usize) {
    let (mut all, mut params) = (Vec::new(), json!({"uri": uri}));
    for pages in 1.. {
        let page = mcp
            .request("resources/directory/read", &params)
            .result()
            .clone();
        all.extend_from_slice(page["resources"].as_array().unwrap());
        params["cursor"] = page["nextCursor"].clone();
        if params["cursor"].is_null() {
            assert!(
                all.iter()
                    .all(|child| child["uri"]
                        == format!("{uri}/{}", child["name"].as_str().unwrap()))
            );
            return (column(&all.into(), "name"), pages);
        }
    }
    unreachable!()
}

/// Reads each file of a skill as a host does, and gives how many there were.
pub fn verify(mcp: &mut Mcp, skill: &Value) -> usize {
    assert_eq!(
        ask(mcp, "skills/get", skill["uri"].as_str().unwrap())["skill"],
        *skill
    );
    let files = skill["resources"].as_array().unwrap();
    for file in files {
        let read = ask(mcp, "resources/read", file["uri"].as_str().unwrap());
        let text = read["contents"][0]["text"].as_str().unwrap();
        let digest: String = Sha256::digest(text)
            .iter()
            .map(|b| format!("{b:02x}"))
            .collect();
        assert_eq!(file["digest"], format!("sha256:{digest}"));
        assert_eq!(file["size"], text.len());
        if file["uri"] == skill["uri"] {
            let name = skill["frontmatter"]["name"].as_str().unwrap();
            assert!(text.starts_with(&format!("---\nname: {name}\n")));
            assert!(
                file["uri"]
                    .as_str()
                    .unwrap()
                    .ends_with(&format!("/{name}/SKILL.md"))
            );
        }
    }
    files.len()
}

#[test]
fn mcpx_serves_its_own_skills_nested_ones_included() {
    let world = World::new();
    let mut mcp = world.client(Via::Http, Revision::Jul2026);

    claim("promise:skills.own");
    let discovered = mcp.request("server/discover", json!({})).result().clone();
    let extension = &discovered["capabilities"]["extensions"]["io.modelcontextprotocol/skills"];
    assert_eq!(*extension, json!({"directoryRead": true}));
    assert!(discovered["instructions"].as_str().unwrap().contains(OWN));

    let outer = listed(&mut mcp, OWN);
    let nested = listed(&mut mcp, "skill://mcpx/mcpx-servers/SKILL.md");
    assert_eq!(
        [verify(&mut mcp, &outer), verify(&mut mcp, &nested)],
        [3, 1]
    );
    assert_eq!(
        children(&mut mcp, "skill://mcpx").0,
        json!(["SKILL.md", "mcpx-servers", "references"])
    );
    assert_eq!(
        children(&mut mcp, "skill://mcpx/references").0,
        json!(["shell.md"])
    );
    let rest = json!({"uri": "skill://mcpx", "cursor": "mcpx-servers"});
    assert_eq!(
        mcp.request("resources/directory/read", rest).result()["resources"],
        json!([{"uri": "skill://mcpx/references", "name": "references", "mimeType": "inode/directory"}])
    );

    for (method, params) in [
        (
            "skills/get",
            json!({"uri": "skill://mcpx/references/shell.md"}),
        ),
        ("resources/directory/read", json!({"uri": OWN})),
        (
            "resources/directory/read",
            json!({"uri": "skill://mcpx/.."}),
        ),
        (
            "resources/directory/read",
            json!({"uri": "skill://mcpx", "cursor": "forged"}),
        ),
    ] {
        assert_eq!(mcp.request(method, params).error()["code"], -32602);
    }
}

#[test]
fn a_servers_skills_verify_through_mcpx_in_code_mode_and_pass_through() {
    let world = World::with_servers([
        ("other", Fake::tools(["work"])),
        ("fake", baker(Revision::Jul2026)),
    ]);
    let mut mcp = world.client(Via::Http, Revision::Nov2025);

    claim("promise:skills.relayed");
    let skill = listed(&mut mcp, RELAYED);
    assert_eq!(verify(&mut mcp, &skill), 3);
    assert_eq!(
        children(&mut mcp, "mcpx://fake/skill://bake/recipes").0,
        json!(["old", "rye.md"])
    );

    world.set("mcp.passthrough", "other,fake");
    let mut mcp = world.client(Via::Http, Revision::Nov2025);
    let skills = Value::from(mcp.list("skills/list", "skills"));
    assert_eq!(
        column(&skills, "uri"),
        json!(["skill://bake/SKILL.md", "skill://brew/SKILL.md"])
    );
    assert_eq!(verify(&mut mcp, &skills[0]), 3);
    assert_eq!(
        children(&mut mcp, "skill://bake").0,
        json!(["SKILL.md", "recipes"])
    );
}

each_revision!(
    each_skills_method_reaches_a_server,
    [Nov2025, Jul2026],
    |revision| {
        let world = World::with_server(baker(revision));
        let mut mcp = world.client(Via::Http, revision);
        let skill = listed(&mut mcp, RELAYED);
        assert_eq!(ask(&mut mcp, "skills/get", RELAYED)["skill"], skill);
        assert_eq!(
            children(&mut mcp, "mcpx://fake/skill://bake").0,
            json!(["SKILL.md", "recipes"])
        );
    }
);

#[test]
fn a_server_with_no_directories_gets_paged_ones_from_its_manifest() {
    let names: Vec<String> = (0..150).map(|number| format!("{number:03}.md")).collect();
    let paths: Vec<String> = names.iter().map(|name| format!("notes/{name}")).collect();
    let capabilities =
        json!({"resources": {}, "extensions": {"io.modelcontextprotocol/skills": {}}});
    let fake = Fake::new().skill("bake", paths.iter().map(|path| (&**path, "")));
    let world = World::with_server(
        fake.script(|script| script.capabilities = capabilities.as_object().cloned()),
    );
    let mut mcp = world.client(Via::Http, Revision::Nov2025);
    assert_eq!(
        children(&mut mcp, "mcpx://fake/skill://bake/notes"),
        (json!(names), 2)
    );
    assert!(world.fake().received("resources/directory/read").is_empty());
}
