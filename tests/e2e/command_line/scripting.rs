//! The commands about scripts, recipes and artifacts.

use mcpx_harness::{World, json};

use super::{column_of, json_of, run};

const GREET: &str = "// Greets a person.\n// @param who:string = \"nobody\"\n'Hello, ' + @who";

/// A world whose user has this script.
fn with_script(name: &str, source: &str) -> World {
    let world = World::new();
    let file = format!("scripts/{name}.ts");
    world.write(world.config_file().with_file_name(file), source);
    world
}

#[test]
fn exec_and_run_pass_args_and_they_and_scripts_print_json() {
    let source = "export default (...args) => args";
    let world = with_script("echo", source);
    let exec = world.mcpx(["exec", source, "a", "b", "--json"]).json();
    assert_eq!(exec["result"], json!(["a", "b"]));
    assert_eq!(json_of(&world, "run echo c")["result"], json!(["c"]));
    assert_eq!(column_of(&world, "scripts", "name"), json!(["echo"]));
}

#[test]
fn diagnose_prints_json_for_the_script_that_it_is_given() {
    let world = World::new();
    let diagnose = run(&world, "diagnose emit(1) --json").stdin("this ( is broken");
    assert_eq!(diagnose.json()["ok"], true);
}

#[test]
fn recipes_save_takes_a_script_and_list_show_and_match_print_json() {
    let world = World::new();
    let save = world.mcpx(["recipes", "save", "greet", GREET, "--json"]);
    assert_eq!(save.stdin("'another'").json()["name"], "greet");
    assert_eq!(
        json_of(&world, "recipes show greet")["description"],
        "Greets a person."
    );
    assert_eq!(column_of(&world, "recipes list", "name"), json!(["greet"]));
    assert_eq!(
        column_of(&world, "recipes match person", "name"),
        json!(["greet"])
    );
}

#[test]
fn recipes_run_takes_values_and_it_and_prompt_print_json() {
    let world = with_script("greet", GREET);
    assert_eq!(
        json_of(&world, "recipes run greet who=Ada")["result"],
        "Hello, Ada"
    );
    let plan = json_of(&world, "prompt greet --autonomy propose");
    assert_eq!(plan["recipe"], "greet");
}

#[test]
fn artifact_put_list_get_and_delete_print_json() {
    let world = World::new();
    world.write("a.txt", "abc");
    let id = json_of(&world, "artifact put a.txt")["id"].take();
    assert_eq!(column_of(&world, "artifact list", "id"), json!([id]));
    assert_eq!(
        json_of(&world, "artifact get a.txt"),
        json!({"base64": "YWJj"})
    );
    let delete = format!("artifact delete {}", id.as_str().unwrap());
    assert_eq!(json_of(&world, &delete)["name"], "a.txt");
}
