//! The `.env` files that `envFile` names.

use mcpx_harness::{Fake, Run, Step, World, contains, json};

use super::{import, servers};

/// Imports a server whose `envFile` has this text, and gives a call that shows its variables.
fn call_with(world: &World, env_file: &str) -> Run {
    world.write(".env", env_file);
    let mut notes = world.install("notes", Fake::tool("where", [Step::Process]));
    notes["envFile"] = ".env".into();
    import(world, "host.json", json!({"servers": {"notes": notes}}));
    assert_eq!(servers(world)["notes"], notes);
    world.mcpx(["call", "notes.where"])
}

#[test]
fn tabs_backticks_and_lone_carriage_returns_read_like_the_usual_forms() {
    let world = World::new();
    let found = call_with(&world, "# c\rexport\tA=a\t# c\rB=`b # b`\r").json();
    assert_eq!([&found["env"]["A"], &found["env"]["B"]], ["a", "b # b"]);
}

#[test]
fn a_line_whose_name_is_not_one_word_is_named_and_nothing_is_guessed() {
    for text in ["A=a\n=b", "A=a\nset B=b"] {
        let world = World::new();
        let refusal = call_with(&world, text).assert().code(1);
        refusal.stderr(contains("line 2 is not NAME=VALUE"));
    }
}
