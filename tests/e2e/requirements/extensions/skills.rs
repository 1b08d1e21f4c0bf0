//! The gateway as a server with the skills extension.

use std::path::Path;
use std::{env, fs};

use mcpx_harness::{Fake, Mcp, Step, Value, Via, World, claim, gap, json, raw};

use super::{MODERN, READ, SKILLS};
use crate::column;
use crate::skills::{OWN, RELAYED, ask, baker, children, listed, verify};

const DIRECTORY: &str = "resources/directory/read";

fn gateway(fake: Fake) -> (World, Mcp) {
    let world = World::with_server(fake);
    let mcp = world.client(Via::Http, MODERN);
    (world, mcp)
}

/// The URIs of all files below one of the folders of mcpx's own skills.
fn files_in(folder: &str) -> Vec<String> {
    let path = Path::new(&env::var_os("CARGO_MANIFEST_DIR").unwrap()).join("mcpx/skills");
    let mut found = Vec::new();
    for entry in fs::read_dir(path.join(folder)).unwrap().map(Result::unwrap) {
        let child = format!("{folder}/{}", entry.file_name().display());
        match entry.path().is_dir() {
            true => found.extend(files_in(&child)),
            false => found.push(format!("skill://{child}")),
        }
    }
    found.sort();
    found
}

#[test]
fn all_that_is_declared_of_skills_is_served() {
    let (_world, mut mcp) = gateway(baker(MODERN));

    claim("requirement:server.skills.resources-declared");
    let declared = mcp.request("server/discover", "{}").result()["capabilities"].clone();
    assert_eq!(
        declared["extensions"][SKILLS],
        json!({"directoryRead": true})
    );
    assert!(declared["resources"].is_object());

    claim("requirement:server.skills.list-and-get");
    for uri in [OWN, RELAYED] {
        let skill = listed(&mut mcp, uri);
        assert_eq!(ask(&mut mcp, "skills/get", uri)["skill"], skill);
    }
    claim("requirement:server.skills.directories-if-declared");
    for (directory, names) in [
        ("skill://mcpx/references", json!(["shell.md"])),
        ("mcpx://fake/skill://bake/recipes", json!(["old", "rye.md"])),
    ] {
        assert_eq!(children(&mut mcp, directory).0, names);
    }
}

#[test]
fn each_result_is_complete_and_says_how_long_it_lasts() {
    let (_world, mut mcp) = gateway(baker(MODERN));

    claim("requirement:server.skills.answers-are-complete");
    claim("requirement:server.skills.caching-hints");
    for uri in [OWN, RELAYED] {
        let list = mcp.request("skills/list", "{}").result().clone();
        for result in [list, ask(&mut mcp, "skills/get", uri)] {
            assert!(result.to_string().contains(uri), "{result}");
            assert_eq!(
                [&result["resultType"], &result["cacheScope"]],
                ["complete", "private"]
            );
            assert!(result["ttlMs"].is_u64());
        }
        let root = uri.strip_suffix("/SKILL.md").unwrap();
        assert_eq!(ask(&mut mcp, DIRECTORY, root)["resultType"], "complete");
    }
}

#[test]
fn each_skill_is_named_and_described_as_its_main_file_has_it() {
    let (_world, mut mcp) = gateway(baker(MODERN));

    claim("requirement:server.skills.format");
    claim("requirement:server.skills.same-frontmatter");
    claim("requirement:server.skills.path-ends-in-name");
    claim("requirement:server.skills.valid-name");
    let skills = mcp.list("skills/list", "skills");
    assert_eq!(skills.len(), 4);
    for skill in skills {
        let uri = skill["uri"].as_str().unwrap();
        let read = ask(&mut mcp, READ, uri);
        let text = read["contents"][0]["text"].as_str().unwrap();
        let (yaml, _) = text
            .strip_prefix("---\n")
            .unwrap()
            .split_once("\n---\n")
            .unwrap();
        let fields = yaml.lines().map(|line| line.split_once(": ").unwrap());
        let fields = Value::from_iter(fields.map(|(key, text)| (key, text.trim_matches('"'))));
        assert_eq!(skill["frontmatter"], fields);
        assert!(
            fields["description"]
                .as_str()
                .is_some_and(|it| it.len() <= 1024)
        );
        let name = fields["name"].as_str().unwrap();
        assert!(uri.ends_with(&format!("/{name}/SKILL.md")), "{uri}");
        let is_plain = |it: u8| it.is_ascii_lowercase() || it.is_ascii_digit();
        let is_word = |word: &str| !word.is_empty() && word.bytes().all(is_plain);
        assert!(name.len() <= 64 && name.split('-').all(is_word), "{name}");
    }
}

#[test]
fn an_entry_lists_the_files_of_its_folder_and_no_others() {
    let (_world, mut mcp) = gateway(baker(MODERN));

    claim("requirement:server.skills.manifest-is-whole");
    claim("requirement:server.skills.manifest-stays-inside");
    claim("requirement:server.skills.size-and-digest");
    for folder in ["mcpx", "mcpx/mcpx-servers"] {
        let skill = listed(&mut mcp, &format!("skill://{folder}/SKILL.md"));
        assert_eq!(column(&skill["resources"], "uri"), json!(files_in(folder)));
        verify(&mut mcp, &skill);
    }
    let skill = listed(&mut mcp, RELAYED);
    let files = ["SKILL.md", "recipes/old/oat.md", "recipes/rye.md"];
    let files = files.map(|path| format!("mcpx://fake/skill://bake/{path}"));
    assert_eq!(column(&skill["resources"], "uri"), json!(files));
    verify(&mut mcp, &skill);
}

/// Its one skill is generated, and so is neither listed nor has a list of files.
fn generating() -> Fake {
    let frontmatter = json!({"name": "bake", "description": "Fresh each day."});
    let skill =
        json!({"uri": "skill://bake/SKILL.md", "frontmatter": frontmatter, "resources": "dynamic"});
    baker(MODERN)
        .on("skills/list", [Step::Result(raw(json!({"skills": []})))])
        .on("skills/get", [Step::Result(raw(json!({"skill": skill})))])
}

#[test]
fn a_skill_that_is_in_no_list_is_got_by_its_uri() {
    let (_world, mut mcp) = gateway(generating());
    let skills = mcp.list("skills/list", "skills");
    assert!(skills.iter().all(|it| it["uri"] != RELAYED));

    claim("requirement:server.skills.gets-unlisted");
    claim("requirement:client.skills.list-may-be-partial");
    claim("requirement:server.skills.dynamic-says-so");
    let skill = &ask(&mut mcp, "skills/get", RELAYED)["skill"];
    assert_eq!([&skill["uri"], &skill["resources"]], [RELAYED, "dynamic"]);
}

#[test]
fn a_generated_skill_of_a_server_with_no_directories_has_them() {
    gap(
        "skills.directories-without-manifest",
        || {
            let declared = json!({"resources": {}, "extensions": {SKILLS: {}}});
            let fake = generating().script(|it| it.capabilities = declared.as_object().cloned());
            let (_world, mut mcp) = gateway(fake);
            ask(&mut mcp, "skills/get", RELAYED);
            mcp.request(DIRECTORY, json!({"uri": "mcpx://fake/skill://bake"}))
                .json
        },
        |reply| assert!(reply["result"]["resources"].is_array()),
    );
}

#[test]
fn what_is_not_served_is_an_invalid_parameter() {
    let (_world, mut mcp) = gateway(baker(MODERN));
    let mut assert_invalid = |method: &str, served: &str, paths: [&str; 2]| {
        for root in ["skill://mcpx", "mcpx://fake/skill://bake"] {
            ask(&mut mcp, method, &format!("{root}{served}"));
            for path in paths {
                let reply = mcp.request(method, json!({"uri": format!("{root}/{path}")}));
                assert_eq!(reply.error()["code"], -32602, "{method} {root}/{path}");
            }
        }
    };

    claim("requirement:server.skills.unknown-skill-code");
    assert_invalid(
        "skills/get",
        "/SKILL.md",
        ["none/SKILL.md", "recipes/rye.md"],
    );
    claim("requirement:server.skills.unknown-directory-code");
    assert_invalid(DIRECTORY, "", ["none", "SKILL.md"]);
    claim("requirement:server.skills.unknown-file-code");
    assert_invalid(READ, "/SKILL.md", ["none.md", "none/SKILL.md"]);
}

#[test]
fn a_server_that_dies_over_a_skill_is_an_internal_error() {
    let (_world, mut mcp) = gateway(baker(MODERN).on("skills/get", [Step::Exit(1)]));

    claim("requirement:server.skills.internal-error-code");
    let reply = mcp.request("skills/get", json!({"uri": RELAYED}));
    assert_eq!(reply.error()["code"], -32603);
    assert_eq!(ask(&mut mcp, "skills/get", OWN)["skill"]["uri"], OWN);
}
