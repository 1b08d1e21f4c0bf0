use mcpx_harness::{Fake, Step, World, contains};

use super::is_alive;

#[test]
fn restart_cuts_a_hung_start_short() {
    let world = World::with_server(Fake::tools(["a"]).on("initialize", [Step::Hang]));
    world.set("pool.startTimeout", "0");
    let waiting = world.mcpx(["call", "fake.a"]).spawn();
    world.fake().wait_for(1, "initialize");
    let hung = world.fake().pids()[0];

    world.install("fake", Fake::tools(["a"]));
    let restarted = world.mcpx(["restart", "fake", "--json"]).spawn().json();
    assert_eq!(restarted[0]["state"], "running");
    assert!(!is_alive(&world, hung.into()));
    waiting.finish().code(1).stderr(contains("it was stopped"));
}
