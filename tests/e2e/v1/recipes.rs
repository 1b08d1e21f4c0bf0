//! What goes with the run of a recipe, and with an intent.

use mcpx_harness::{Value, World, json};

use crate::column;

const RUN: &str = "/v1/recipes/greet/run";
const INTENT: &str = "/v1/intent";

/// A world with the recipes `greet` and `tidy`.
fn world() -> World {
    let world = World::new();
    let scripts = world.config_file().with_file_name("scripts");
    let greet = "// @param name:string = \"you\"\nemit([@name, ...args]);";
    world.write(scripts.join("greet.ts"), greet);
    world.write(scripts.join("tidy.ts"), "1");
    world
}

#[test]
fn words_narrow_the_list() {
    let found = world().http().get("/v1/recipes?q=tidy").ok();
    assert_eq!(column(&found["recipes"], "name"), json!(["tidy"]));
}

#[test]
fn values_and_options_reach_the_run_by_either_op() {
    let world = world();
    let mut request = json!({"values": {"name": "Ada"}, "options": {"args": ["!"]}});
    let emits = |route, request: &Value| world.http().post(route, request).ok()["emits"].take();
    assert_eq!(emits(RUN, &request), json!([["Ada", "!"]]));
    (request["prompt"], request["autonomy"]) = (json!("greet"), json!("run"));
    assert_eq!(emits(INTENT, &request), json!([["Ada", "!"]]));
}

#[test]
fn each_level_below_run_stops_short_of_it() {
    let world = world();
    for (level, status, has_script) in [
        ("advise", "advised", false),
        ("propose", "proposed", true),
        ("ask", "needsConfirmation", true),
    ] {
        let plan = world.http().post(RUN, json!({"autonomy": level})).ok();
        assert_eq!(plan["status"], status);
        assert_eq!(plan["script"].is_string(), has_script, "{plan}");
        assert_eq!(plan["emits"], Value::Null);
    }
    let refused = world.http().post(RUN, json!({"autonomy": "off"}));
    refused.assert_status(403);
}

#[test]
fn a_caller_may_bring_its_own_recipes_and_run_the_script_itself() {
    let recipes = json!([{"name": "greet", "source": "emit('own')"}]);
    let intent =
        json!({"prompt": "greet", "autonomy": "run", "recipes": recipes, "callerRuns": true});
    let plan = world().http().post(INTENT, intent).ok();
    assert_eq!(
        [&plan["status"], &plan["script"]],
        ["approved", "emit('own')"]
    );
    assert_eq!(plan["emits"], Value::Null);
}
