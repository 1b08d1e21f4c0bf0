//! The roots that a server is told of.

use mcpx_harness::Revision::Nov2025;
use mcpx_harness::{Step, Value, World, claim, each_revision, json};

use super::{answers, asking, assert_declared, assert_delivered, host, question_of};

fn roots(uri: &str) -> Value {
    json!({"roots": [{"uri": "file:///first"}, {"uri": uri, "name": "Second"}]})
}

fn own_root(world: &World) -> Value {
    json!({"roots": [{"uri": format!("file://{}", world.work_dir().display()), "name": "work"}]})
}

each_revision!(
    a_commands_root_is_a_real_path_that_is_there,
    all,
    |revision| {
        let world = asking(revision, Step::ask_roots());
        let call_from = |directory: &str| {
            let directory = world.work_dir().join(directory);
            let http = world.http().header("x-mcpx-cwd", directory.display());
            drop(
                http.post("/v1/call", json!({"server": "fake", "tool": "ask"}))
                    .text(),
            );
        };
        call_from("../home/../work");
        claim("requirement:client.roots.no-traversal");
        assert_eq!(answers(&world), [own_root(&world)]);
        call_from("gone/../../state");
        claim("requirement:client.roots.accessibility-watched");
        assert!(
            answers(&world)[1..]
                .iter()
                .all(|it| it["roots"] == json!([]))
        );
    }
);

each_revision!(
    a_server_gets_only_the_roots_of_whoever_calls,
    all,
    |revision| {
        let world = asking(revision, Step::ask_roots());
        let own = ["file:///ann", "file:///bob"].map(roots);
        for answer in &own {
            question_of(&mut host(&world, Nov2025), "fake_ask", answer);
        }

        claim("requirement:client.roots.declared");
        assert_declared(&world, revision, "roots");
        claim("requirement:client.roots.access-controlled");
        assert_eq!(answers(&world), own);
        claim("requirement:client.roots.only-permitted");
        world.mcpx(["call", "fake.ask"]).stdout();
        assert_eq!(answers(&world)[2..], [own_root(&world)]);
    }
);

each_revision!(a_file_uri_stays_one, all, |revision| {
    let world = asking(revision, Step::ask_roots());
    claim("requirement:client.roots.file-uri");
    assert_delivered(&world, &roots("file:///a%20b/..c/d.."));
});
