//! `mcpx_run`.

use mcpx_harness::{Fake, Mcp, World, json};

use super::{assert_says, said};
use crate::tokens::{bearing, serving};

const GREET: &str =
    "// Greets.\n// @param who:string = \"you\" Whom\n['hi', @who, ...args].join(' ')";

fn save(world: &World, name: &str, source: &str) {
    let file = format!("scripts/{name}.ts");
    world.write(world.config_file().with_file_name(file), source);
}

#[test]
fn a_saved_script_is_listed_and_runs_with_its_values_and_arguments() {
    let world = World::new();
    save(&world, "greet", GREET);
    let mut mcp = world.mcp();
    let mut run = |arguments| said(&mcp.call("mcpx_run", arguments));
    let listed = r#"greet(who: string = "you" /* Whom */) // Greets."#;
    assert_eq!(run(json!({})), listed);
    assert_eq!(run(json!({"name": "greet"})), "hi you");
    let given = json!({"name": "greet", "values": {"who": "Ada"}, "args": ["again"]});
    assert_eq!(run(given), "hi Ada again");
}

#[test]
fn a_wrong_name_or_a_missing_value_is_explained() {
    let world = World::new();
    save(&world, "twice", "// @param n:number\n@n * 2");
    let mut mcp = world.mcp();
    for (name, cause) in [("twine", "known: twice"), ("twice", "lacks `n` (number)")] {
        let answer = mcp.call("mcpx_run", json!({"name": name}));
        assert_eq!(answer.result()["isError"], true);
        assert_says(&answer, cause);
    }
}

#[test]
fn a_projects_script_runs_only_once_it_is_trusted() {
    let world = World::new();
    world.write(".mcpx/scripts/own.ts", "6 * 7");
    let mut mcp = world.serve();
    let mut run = || mcp.call("mcpx_run", json!({"name": "own"}));
    assert_says(&run(), "no trusted script");
    world.mcpx(["trust"]).stdout();
    assert_eq!(run().text(), "42");
}

#[test]
fn the_ceiling_on_autonomy_holds() {
    let world = World::new();
    save(&world, "greet", GREET);
    let mut mcp = world.set("autonomy.max", "propose").mcp();
    let answer = mcp.call("mcpx_run", json!({"name": "greet"}));
    assert_says(&answer, "`greet` did not run, since autonomy is lowered");
}

#[test]
fn a_token_sees_only_scripts_that_keep_to_its_tools() {
    let world = serving(Fake::tools(["open", "shut"]));
    save(&world, "mine", "tools.fake.open()");
    save(&world, "other", "tools.fake.shut()");
    let http = bearing(&world, "ann --level exec --tools fake.open");
    let mut mcp = Mcp::over_http(http, "/mcp").ready();
    assert_eq!(mcp.call("mcpx_run", "{}").text(), "mine()");
    let refusal = mcp.call("mcpx_run", json!({"name": "other"}));
    assert_says(
        &refusal,
        "no trusted script is saved as `other`; known: mine",
    );
}
