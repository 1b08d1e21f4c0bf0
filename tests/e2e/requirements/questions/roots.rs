//! The roots that a server is told of.

use mcpx_harness::Revision::{Jul2026, Nov2025};
use mcpx_harness::{Step, Value, claim, each_revision, json};

use super::{answers, asking, assert_declared, assert_only_delivered, host, question_of};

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

each_revision!(
    a_root_must_be_a_file_uri_that_stays_in_its_place,
    all,
    |revision| {
        let world = asking(revision, Step::ask_roots());
        let sound = roots("file:///a%20b/..c/d..");
        // A round between two 2026-07-28 peers is passed on, which is another path.
        let callers = if revision.is_modern() {
            &[Nov2025, Jul2026][..]
        } else {
            &[Nov2025]
        };
        for &caller in callers {
            claim("requirement:client.roots.file-uri");
            let others = ["https://a.example/", "/project"].map(roots);
            assert_only_delivered(&world, caller, &sound, &others);

            claim("requirement:client.roots.no-traversal");
            let climbing = ["../b", "%2e%2E", "b%2f..%2fc", "b\\..\\c", ".\t./b"];
            let climbing = climbing.map(|path| roots(&format!("file:///a/{path}")));
            assert_only_delivered(&world, caller, &sound, &climbing);
        }
    }
);
