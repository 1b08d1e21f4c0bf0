//! The flags that `recipes run` and `prompt` share with `exec`.

use mcpx_harness::{Fake, Run, Step, World, contains, wait_for};

/// Each command that runs `source` as a recipe.
fn each_command(world: &World, source: &str) -> [Run; 2] {
    world.write_trusted(".mcpx/scripts/look.ts", source);
    [
        world.mcpx(["recipes", "run", "look"]),
        world.mcpx(["prompt", "look", "--autonomy", "run"]),
    ]
}

#[test]
fn a_recipe_is_given_variables_and_namespaces() {
    let world = World::with_servers([("a", Fake::tools(["x"])), ("b", Fake::tools(["x"]))]);
    for run in each_command(&world, "`${process.env.A} ${Object.keys(tools)}`") {
        assert_eq!(run.args(["--env", "A=1", "--ns", "b"]).stdout(), "1 b\n");
    }
}

#[test]
fn a_recipe_or_prompt_in_a_daemon_elsewhere_has_that_daemons_variables() {
    let world = World::new();
    world.set("script.maxPermissions", "all");
    world.set("daemon.port", mcpx_harness::ANY_PORT);
    world.start_daemon_with(world.mcpx(["daemon"]).env("WHO", "daemon"));
    let endpoint = format!("http://{}", world.tcp().host());
    for run in each_command(&world, "process.env.WHO") {
        let run =
            run.env("MCPX_DAEMON_ENDPOINT", &endpoint)
                .args(["--remote", "--permissions", "all"]);
        assert_eq!(run.env("WHO", "caller").stdout(), "daemon\n");
    }
}

#[test]
fn a_remote_recipe_is_under_the_daemons_cap() {
    for run in each_command(&World::new(), "1") {
        let run = run.args(["--remote", "--permissions", "read"]).assert();
        run.code(1).stderr(contains("script.maxPermissions"));
    }
}

#[test]
fn with_wait_a_recipe_waits_for_the_queue() {
    let world = World::with_server(Fake::tool("ask", [Step::ask_name()]));
    for run in each_command(&world, "(await tools.fake.ask()).content.name") {
        let mut recipe = run.args(["--wait"]).spawn();
        recipe.wait_for_stderr("waits for an answer");
        let open = wait_for("a question", || {
            let queue = world.http().get("/v1/elicit").ok();
            queue["questions"][0]["id"].as_str().map(str::to_owned)
        });
        world.mcpx(["elicit", "answer", &open, "name=Ada"]).stdout();
        recipe.finish().success().stdout(contains("Ada"));
    }
}
