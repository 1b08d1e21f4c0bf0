use mcpx_harness::{claim, contains, json};

use super::{script, show, stdout_of, with_tools};

#[test]
fn arguments_become_flags_and_then_positional_values_that_no_shell_reads() {
    let world = with_tools(json!([show(json!([
        {"name": "files", "type": "string", "repeat": true},
        {"name": "long", "type": "boolean", "flag": "-l"},
        {"name": "quiet", "type": "boolean", "flag": "-q"},
        {"name": "count", "type": "integer", "flag": "-n"},
        {"name": "colour", "flag": "--colour=", "enum": ["on", "off"], "default": "off"},
        {"name": "tag", "type": "array", "flag": "-t"},
    ]))]));
    let given = json!({
        "files": ["a b", "$(echo x); *"], "long": true, "quiet": false,
        "count": 18_446_744_073_709_551_615_u64, "tag": ["x", "y"],
    });
    assert_eq!(
        stdout_of(&world, "sh.show", given),
        "[-l][-n][18446744073709551615][--colour=off][-t][x][-t][y][a b][$(echo x); *]"
    );
    for name in [&["sh.show"][..], &["sh", "show"]] {
        let run = world.mcpx(["adapter", "call"]).args(name);
        assert_eq!(
            run.args(["count=2", "colour=on"]).json(),
            json!({"stdout": "[-n][2][--colour=on]", "stderr": "", "exitCode": 0})
        );
    }
}

#[test]
fn wrong_unknown_and_missing_arguments_are_refused_before_anything_runs() {
    let world = with_tools(json!([show(json!([
        {"name": "count", "type": "integer", "required": true},
        {"name": "mode", "enum": ["fast"]},
    ]))]));

    claim("promise:adapter.arguments-checked");
    for (given, cause) in [
        (json!({"count": "1"}), "`count` must be of type integer"),
        (json!({"count": 1.5}), "`count` must be of type integer"),
        (json!({"count": 1, "mode": "slow"}), r#"one of ["fast"]"#),
        (json!({"count": 1, "more": 2}), "unknown argument `more`"),
        (json!({"count": null}), "`count` is missing"),
        (json!({}), "`count` is missing"),
    ] {
        let refused = world.mcpx(["call", "sh.show", &given.to_string()]).assert();
        refused.code(1).stderr(contains(cause));
    }
    assert!(!world.work_dir().join("ran").exists());
    assert_eq!(stdout_of(&world, "sh.show", json!({"count": 1.0})), "[1]");
    assert!(world.work_dir().join("ran").exists());
}

#[test]
fn a_positional_value_is_refused_or_follows_the_end_of_options() {
    let mut ended = script(
        "cat",
        r#"cat "$@""#,
        json!([{"name": "file"}, {"name": "squeeze", "type": "boolean", "flag": "-s"}]),
    );
    ended["endOfOptions"] = true.into();
    let params = json!([{"name": "all", "repeat": true}, {"name": "n", "type": "number"}]);
    let world = with_tools(json!([show(params), ended]));

    claim("promise:adapter.no-option-injection");
    for given in [
        json!({"all": ["fine", "--evil"]}),
        json!({"all": ["fine"], "n": -5}),
    ] {
        let refused = world.mcpx(["call", "sh.show", &given.to_string()]).assert();
        refused.code(1).stderr(contains("cannot begin with `-`"));
    }
    assert!(!world.work_dir().join("ran").exists());

    world.write("--evil", "only a file");
    let given = json!({"file": "--evil", "squeeze": true});
    assert_eq!(stdout_of(&world, "sh.cat", given), "only a file");
}

#[test]
fn a_parameter_may_be_the_input_and_the_output_may_be_json() {
    let mut echo = script("echo", r#"cat; test $# = 0"#, json!([{"name": "text"}]));
    (echo["stdin"], echo["json"]) = ("text".into(), true.into());
    let world = with_tools(json!([echo]));
    let long = json!({"a": ["x".repeat(100_000)]});
    let given = json!({"text": long.to_string()});
    assert_eq!(stdout_of(&world, "sh.echo", given), long);
    let refused = world.mcpx(["call", "sh.echo", "text=--plain"]).assert();
    refused.code(1).stderr(contains("its output is not JSON"));
}

#[test]
fn an_absent_positional_never_shifts_a_later_one() {
    let world = with_tools(json!([show(
        json!([{"name": "from"}, {"name": "more", "repeat": true}, {"name": "to"}])
    )]));
    for arguments in [
        json!({"to": "b"}),
        json!({"from": "a", "more": [], "to": "b"}),
    ] {
        let run = world.mcpx(["call", "sh.show", &arguments.to_string()]);
        run.assert()
            .code(1)
            .stderr(contains("the program would take `to` for it"));
    }
    assert!(!world.work_dir().join("ran").exists());
    assert_eq!(stdout_of(&world, "sh.show", json!({"from": "a"})), "[a]");
}
