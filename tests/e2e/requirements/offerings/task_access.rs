//! Whose a task is.

use mcpx_harness::{Mcp, claim, json};

use super::tasks::{about, begin, fake, status};
use super::{INVALID_PARAMS, assert_mentions};
use crate::column;
use crate::tokens::{bearing, serving};

#[test]
fn a_task_belongs_to_the_token_that_began_it() {
    let world = serving(fake());
    let (anns, bobs) = (bearing(&world, "ann"), bearing(&world, "bob --level admin"));
    let [mut ann, mut ann_again, mut bob] =
        [anns.clone(), anns, bobs].map(|http| Mcp::over_http(http, "/mcp").ready());
    let [running, finished] = ["slow", "quick"].map(|tool| begin(&mut ann, tool));
    let (own, owners) = (begin(&mut bob, "quick"), begin(&mut world.mcp(), "slow"));
    about(&mut ann, "tasks/result", &finished).result();

    claim("requirement:server.tasks.others-refused");
    for id in [&finished, &running, &owners] {
        for method in ["tasks/get", "tasks/cancel", "tasks/result"] {
            let refused = about(&mut bob, method, id);
            assert_eq!(refused.error()["code"], INVALID_PARAMS);
            assert_mentions(refused.error(), "unknown task");
        }
    }
    claim("requirement:server.tasks.list-is-own");
    assert_eq!(
        column(&bob.list("tasks/list", "tasks").into(), "taskId"),
        json!([own])
    );
    claim("requirement:server.tasks.bound-to-authorization");
    assert_eq!(status(&mut ann_again, &running), "working");
    assert_eq!(status(&mut ann_again, &finished), "completed");
    about(&mut ann_again, "tasks/get", &own).error();
}
