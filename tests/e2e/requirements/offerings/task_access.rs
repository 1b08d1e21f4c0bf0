//! Whose a task is.

use mcpx_harness::{Mcp, World, claim, json};

use super::tasks::{about, begin, fake, status};
use super::{INVALID_PARAMS, assert_mentions};
use crate::column;
use crate::tokens::{bearing, serving};

/// Ann, Ann in another session, and Bob, who is an admin.
fn holders(world: &World) -> [Mcp; 3] {
    let (anns, bobs) = (bearing(world, "ann"), bearing(world, "bob --level admin"));
    [anns.clone(), anns, bobs].map(|http| Mcp::over_http(http, "/mcp").ready())
}

#[test]
fn a_task_of_another_authorization_is_unknown_even_to_the_owner() {
    let world = serving(fake());
    let ([mut ann, _, mut bob], mut owner) = (holders(&world), world.mcp());
    let [running, finished] = ["slow", "quick"].map(|tool| begin(&mut ann, tool));
    let owners = begin(&mut owner, "slow");
    about(&mut ann, "tasks/result", &finished).result();

    claim("requirement:server.tasks.others-refused");
    let strangers = [
        (&mut bob, vec![&finished, &running, &owners]),
        (&mut owner, vec![&finished, &running]),
    ];
    for (stranger, ids) in strangers {
        for id in ids {
            for method in ["tasks/get", "tasks/cancel", "tasks/result"] {
                let refused = about(stranger, method, id);
                assert_eq!(refused.error()["code"], INVALID_PARAMS);
                assert_mentions(refused.error(), "unknown task");
            }
        }
    }
    assert_eq!(status(&mut ann, &running), "working");
}

#[test]
fn each_authorization_lists_its_own_tasks_alone() {
    let world = serving(fake());
    let [ann, _, bob] = holders(&world);
    let mut callers = [ann, bob, world.mcp()];
    let ids = callers.each_mut().map(|mcp| begin(mcp, "slow"));

    claim("requirement:server.tasks.list-is-own");
    for (mcp, own) in callers.iter_mut().zip(ids) {
        let listed = mcp.list("tasks/list", "tasks").into();
        assert_eq!(column(&listed, "taskId"), json!([own]));
    }
}

#[test]
fn a_task_belongs_to_the_token_that_began_it_and_not_to_its_session() {
    let world = serving(fake());
    let [mut ann, mut ann_again, mut bob] = holders(&world);
    let [running, finished] = ["slow", "quick"].map(|tool| begin(&mut ann, tool));
    let bobs = begin(&mut bob, "quick");
    about(&mut ann, "tasks/result", &finished).result();

    claim("requirement:server.tasks.bound-to-authorization");
    assert_eq!(status(&mut ann_again, &running), "working");
    assert_eq!(status(&mut ann_again, &finished), "completed");
    about(&mut ann_again, "tasks/get", &bobs).error();
}
