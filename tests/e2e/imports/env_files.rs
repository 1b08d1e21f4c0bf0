//! The `.env` files that `envFile` names.

use mcpx_harness::{Value, World, json};

/// The imported server's `env`, and its notes.
fn import(env_file: &str) -> (Value, String) {
    let world = World::new();
    world.write(".env", env_file);
    let host = json!({"servers": {"notes": {"command": "x", "envFile": ".env"}}});
    world.write("host.json", host.to_string());
    let import = ["servers", "import", "host.json", "--config", "own.json"];
    let report = world.mcpx(import).args(["--json"]).json();
    let own: Value = serde_json::from_str(&world.read("own.json")).unwrap();
    let notes = report["servers"][0]["notes"].to_string();
    (own["mcpServers"]["notes"]["env"].clone(), notes)
}

#[test]
fn tabs_backticks_and_lone_carriage_returns_read_like_the_usual_forms() {
    let (env, _) = import("# c\rexport\tA=a\t# c\rB=`b # b`\r");
    assert_eq!(env, json!({"A": "a", "B": "b # b"}));
}

#[test]
fn a_line_whose_name_is_not_one_word_is_named_and_nothing_is_guessed() {
    for text in ["A=a\n=b", "A=a\nset B=b"] {
        let (env, notes) = import(text);
        assert_eq!(env, Value::Null);
        assert!(notes.contains("line 2 is not NAME=VALUE"), "{notes}");
    }
}
