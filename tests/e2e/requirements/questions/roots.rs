//! The roots that a server is told of.

use mcpx_harness::Revision::Nov2025;
use mcpx_harness::{Step, Value, claim, each_revision, json};

use super::{answers, asking, assert_declared, assert_delivered, host, question_of};

fn roots(uri: &str) -> Value {
    json!({"roots": [{"uri": "file:///first"}, {"uri": uri, "name": "Second"}]})
}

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
        drop(world.mcpx(["call", "fake.ask"]).assert());
        assert!(
            answers(&world)[2..]
                .iter()
                .all(|it| it["roots"] == json!([]))
        );
    }
);

each_revision!(a_file_uri_stays_one, all, |revision| {
    let world = asking(revision, Step::ask_roots());
    claim("requirement:client.roots.file-uri");
    assert_delivered(&world, &roots("file:///a%20b/..c/d.."));
});
