//! The official filesystem, memory and git servers and a FastMCP server, through official clients.

use mcpx_harness::{Run, Value, World, gap, json, mcpx_path};

use super::{in_repository, installed, node, node_path, official, script};

/// Has a client make these calls through `mcpx serve --raw`, and finds a text in each result.
#[track_caller]
fn assert_answers(client: Run, calls: &[(&str, Value, &str)]) {
    let requests: Value = calls
        .iter()
        .map(|(tool, arguments, _)| json!([tool, arguments]))
        .collect();
    let client = client.args([requests.to_string()]).args([mcpx_path()]);
    let texts = client.args(["serve", "--raw"]).json();
    for (index, (tool, _, expected)) in calls.iter().enumerate() {
        assert!(
            texts[index].as_str().unwrap().contains(expected),
            "{tool}: {texts}"
        );
    }
}

#[test]
fn each_client_uses_each_server() {
    let world = World::new();
    let (python, project) = (installed("python/bin/python"), world.work_dir());
    let own = |name| in_repository("tests/e2e/full/python").join(name);
    world.run("git").args(["init", "--quiet"]).stdout();
    let servers = json!({
        "files": {"command": node_path(), "args": [official("server-filesystem/dist/index.js"), project]},
        "memory": {
            "command": node_path(),
            "args": [official("server-memory/dist/index.js")],
            "env": {"MEMORY_FILE_PATH": world.home().join("memory.jsonl")},
        },
        "git": {"command": python, "args": ["-m", "mcp_server_git"]},
        "fast": {"command": python, "args": [own("server.py")]},
    });
    world.set("mcpServers", servers);
    // Started together, they may take longer than one command is given.
    for (server, tool) in [("git", "git_status"), ("fast", "greet")] {
        assert!(world.mcpx(["ls", server]).stdout().contains(tool));
    }
    let (note, repository) = (project.join("note.txt"), json!({"repo_path": project}));
    let entities =
        json!({"entities": [{"name": "Ada", "entityType": "person", "observations": ["counts"]}]});
    assert_answers(
        node(&world, &script("calls.js")),
        &[
            (
                "files_write_file",
                json!({"path": note, "content": "milk"}),
                "note.txt",
            ),
            ("memory_create_entities", entities, "Ada"),
            ("git_git_status", repository.clone(), "note.txt"),
            ("fast_greet", json!({}), "Hello, Ada"),
        ],
    );
    assert_answers(
        world
            .run(&python)
            .args([own("calls.py")])
            .args(["2026-07-28"]),
        &[
            ("files_read_text_file", json!({"path": note}), "milk"),
            ("memory_search_nodes", json!({"query": "Ada"}), "counts"),
            ("git_git_status", repository, "note.txt"),
            ("fast_greet", json!({}), "Hello, Ada"),
            ("fast_part", json!({}), "Goodbye, Ada"),
        ],
    );
}

#[test]
fn a_server_of_the_python_sdk_asks_its_question_in_the_first_call() {
    let call = || {
        let world = World::new();
        let server = in_repository("tests/e2e/full/python/plain_server.py");
        let entry = json!({"command": installed("python/bin/python"), "args": [server]});
        world.set("mcpServers.plain", entry);
        assert!(world.mcpx(["ls", "plain"]).stdout().contains("greet"));
        let call = world.mcpx(["call", "plain.greet"]).assert();
        String::from_utf8_lossy(&call.get_output().stderr).into_owned()
    };
    gap("upstream.first-pushed-question", call, |said| {
        assert!(said.contains("Who are you?"), "{said}");
    });
}
