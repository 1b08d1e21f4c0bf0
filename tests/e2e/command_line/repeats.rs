//! A flag that may be repeated keeps every value.

use mcpx_harness::{Fake, Run, World, json};

use super::{column_of, json_of, run, spec};
use crate::imports::servers;

/// `exec` and `run`, and then the commands that run a recipe, each with this source.
fn each_command(world: &World, source: &str) -> [Run; 4] {
    world.write(
        world.config_file().with_file_name("scripts/look.ts"),
        source,
    );
    [
        world.mcpx(["exec", source]),
        run(world, "run look"),
        run(world, "recipes run look"),
        run(world, "prompt look --autonomy run"),
    ]
}

/// The namespaces `a`, `b` and `c`. If `are_profiled`, the last two need a profile of their name.
fn with_namespaces(are_profiled: bool) -> World {
    let world = World::with_servers([("a", Fake::tools(["work"]))]);
    for name in ["b", "c"] {
        let block = json!({"profiles": [name], "default": !are_profiled});
        world.set(
            &format!("mcpServers.{name}"),
            json!({"aliasOf": "a", "mcpx": block}),
        );
    }
    world
}

#[test]
fn profile_is_repeated_on_either_side_of_the_command() {
    let shown = column_of(
        &with_namespaces(true),
        "--profile b ls --profile=c",
        "namespace",
    );
    assert_eq!(shown, json!(["a", "b", "c"]));
}

#[test]
fn env_and_ns_are_repeated_for_exec_run_recipes_and_prompt() {
    let world = with_namespaces(false);
    let source = "`${process.env.A} ${process.env.B} ${Object.keys(tools)}`";
    for command in each_command(&world, source) {
        let flags = "--env A=1 --env B=2 --ns a --ns c".split(' ');
        assert_eq!(command.args(flags).stdout(), "1 2 a,c\n");
    }
}

#[test]
fn before_and_on_success_are_repeated_for_exec_and_run() {
    let flags = "--before console.log(1) --before console.log(2) \
                 --on-success console.log(4) --on-success console.log(5)";
    let world = World::new();
    for command in each_command(&world, "console.log(3)").into_iter().take(2) {
        assert_eq!(command.args(flags.split(' ')).stdout(), "1\n2\n3\n4\n5\n");
    }
}

#[test]
fn on_error_is_repeated_for_exec_and_run() {
    let flags = "--on-error console.log(1) --on-error console.log(2)";
    let world = World::new();
    for command in each_command(&world, "throw 0").into_iter().take(2) {
        command
            .args(flags.split(' '))
            .assert()
            .code(1)
            .stdout("1\n2\n");
    }
}

#[test]
fn env_and_header_are_repeated_for_servers_add() {
    let world = World::new();
    run(&world, "servers add a --env A=1 --env B=2 -- x").stdout();
    run(
        &world,
        "servers add b --header A=1 --header B=2 --url https://b.test",
    )
    .stdout();
    let (added, both) = (servers(&world), json!({"A": "1", "B": "2"}));
    assert_eq!([&added["a"]["env"], &added["b"]["headers"]], [&both; 2]);
}

#[test]
fn a_repeated_word_after_the_separator_stays_where_it_is() {
    let world = World::new();
    run(&world, "servers add a -- x --profile 1 y --profile 2 z").stdout();
    let expected = json!(["--profile", "1", "y", "--profile", "2", "z"]);
    assert_eq!(servers(&world)["a"]["args"], expected);
}

#[test]
fn tools_is_repeated_for_auth_token_create() {
    let token = json_of(
        &World::new(),
        "auth token create ci --tools a.* --tools b.*",
    );
    assert_eq!(token["tools"], json!(["a.*", "b.*"]));
}

#[test]
fn methods_is_repeated_on_either_side_of_a_command_of_api() {
    let world = World::new();
    world.write("spec.json", spec("http://127.0.0.1"));
    let tools = json_of(
        &world,
        "api --spec spec.json --methods post tools --methods put",
    );
    assert_eq!(tools.as_array().map(Vec::len), Some(2), "{tools}");
}

#[test]
fn kind_is_repeated_for_log() {
    let world = World::new();
    run(&world, "log record name=build").stdout();
    let shown = column_of(&world, "log --kind call --kind outside", "name");
    assert_eq!(shown, json!(["build"]));
}
