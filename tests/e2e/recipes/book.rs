//! Saving, listing, matching and running recipes.

use mcpx_harness::{World, claim, contains, json};

use super::{DONE, FIND, calls, world};
use crate::column;
use crate::pty::typing;

#[test]
fn a_recipe_is_saved_for_the_user_or_in_the_project_with_no_set_up() {
    let world = World::new();
    let users = world.config_file().with_file_name("scripts");
    world.mcpx(["recipes", "save", "a"]).stdin(FIND).stdout();
    assert_eq!(world.read(users.join("a.ts")), FIND);

    world.write(".mcpx.json", "{}");
    world.write("deep/er.ts", "emit(2)");
    world
        .mcpx(["recipes", "save", "b", "er.ts"])
        .current_dir("deep")
        .stdout();
    world
        .mcpx(["recipes", "save", "c", "emit(3)", "--user"])
        .stdout();
    let listed = world.mcpx(["recipes", "list", "--json"]).json();
    let own = world.work_dir().join(".mcpx/scripts/b.ts");
    assert_eq!(
        column(&listed, "path"),
        json!([users.join("a.ts"), own, users.join("c.ts")])
    );
}

#[test]
fn saving_loses_nothing_and_refuses_what_could_never_run() {
    let world = world();
    let save = |source: &str| world.mcpx(["recipes", "save", "find-notes", source]);
    let source = || {
        world
            .mcpx(["recipes", "show", "find-notes", "--json"])
            .json()["source"]
            .take()
    };
    save("emit(1)").assert().code(1).stderr(contains("--force"));
    for (bad, cause) in [
        ("// @param n:int\nf()", "unknown type `int`"),
        ("f();\nf(@n)", "line 2"),
    ] {
        save(bad)
            .args(["--force"])
            .assert()
            .code(2)
            .stderr(contains(cause));
    }
    let unlisted = world.mcpx(["recipes", "save", "a.d", "emit(1)"]);
    unlisted.assert().code(2);
    assert_eq!(source(), FIND);
    save("emit(1)").args(["--force"]).stdout();
    assert_eq!(source(), "emit(1)");
}

#[test]
fn a_name_never_leaves_its_directory() {
    let world = world();
    world.write(world.config_file().with_file_name("outside.ts"), "emit(1)");
    let http = world.http();
    http.get("/v1/recipes/..%2Foutside").assert_status(400);
    http.put("/v1/recipes/..%2Fnew", json!({"source": "emit(1)"}))
        .assert_status(400);
    world
        .mcpx(["recipes", "run", "../outside"])
        .assert()
        .code(2);
}

#[test]
fn paths_scripts_names_the_directories_and_a_request_cannot() {
    let world = world();
    world.write("mine/own.ts", "emit(1)");
    let listed = world
        .mcpx(["recipes", "list", "--json", "--paths-scripts", "mine"])
        .json();
    assert_eq!(column(&listed, "name"), json!(["own"]));
    let settings = json!({"paths.scripts": [world.work_dir().join("mine")]});
    world
        .http()
        .header("x-mcpx-settings", settings)
        .get("/v1/recipes")
        .assert_status(400);
}

#[test]
fn a_recipe_lists_its_tool_calls_and_no_others() {
    let world = World::new();
    let source = "// Not tools.a.comment()\n// @param n:number = 1\nconst { a } = tools;
        console.log(JSON.stringify(await a.one({ n: Math.abs(@n) })), 'tools.a.text()');
        [1].map(tools => tools.a.local()); call('b.two'); a.one()";
    world.write(".mcpx/scripts/r.ts", source);

    claim("promise:recipes.calls-are-tools");
    assert_eq!(
        world.mcpx(["recipes", "show", "r", "--json"]).json()["calls"],
        json!(["a.one", "b.two"])
    );
    assert!(
        world
            .mcpx(["recipes", "show", "r"])
            .stdout()
            .contains("calls  a.one, b.two\n")
    );
}

#[test]
fn words_match_recipes_best_first() {
    let world = world();
    world.write(".mcpx/scripts/drop-notes.ts", "// Deletes notes.\nemit(1)");
    world.write(".mcpx/scripts/weather.ts", "emit(1)");
    let found = world
        .mcpx(["recipes", "match", "finding", "a", "note", "--json"])
        .json();
    assert_eq!(column(&found, "name"), json!(["find-notes", "drop-notes"]));
}

#[test]
fn values_fill_the_holes_as_json() {
    let world = world();
    let hostile = "\"); emit(@count); //\n`${1}`";
    let run = |values: &[&str]| {
        world
            .mcpx(["recipes", "run", "find-notes"])
            .args(values)
            .stdout()
    };
    assert_eq!(run(&["topic=12", "count=3"]), DONE);
    assert_eq!(run(&[&json!({ "topic": hostile }).to_string()]), DONE);
    assert_eq!(
        calls(&world),
        json!([{"query": "12", "limit": 3}, {"query": hostile, "limit": 10}])
    );
}

#[test]
fn a_wrong_value_is_refused_and_an_answer_fills_only_what_is_missing() {
    let world = world();
    let run = |values: &[&str]| world.mcpx(["recipes", "run", "find-notes"]).args(values);

    claim("promise:recipes.values-checked");
    for (values, cause) in [
        (
            &["topic=a", "cuont=1"][..],
            "`cuont` is not one of its parameters",
        ),
        (&["topic=a", "count=many"], "`many` is not of type number"),
        (&[r#"{"topic": 1}"#], "`topic` must be of type string"),
    ] {
        run(values).assert().code(2).stderr(contains(cause));
    }
    typing(run(&["count=3"]), "count=9\n9\n");
    assert_eq!(calls(&world), json!([{"query": "count=9", "limit": 3}]));
}

#[test]
fn an_unfilled_hole_exits_75_with_the_command_that_fills_it() {
    let world = world();

    claim("promise:recipes.hole-exits-75");
    (world
        .mcpx(["recipes", "run", "find-notes", "count=3"])
        .assert()
        .code(75))
    .stderr(contains(
        "mcpx recipes run find-notes count=3 'topic=<string>'",
    ));
    let held_back = [r#"{"count": 3}"#, "--permissions", "none"];
    let run = world.mcpx(["recipes", "run", "find-notes"]).args(held_back);
    run.assert().code(75).stderr(contains(
        "mcpx recipes run find-notes --permissions none count=3 'topic=<string>'",
    ));
    assert_eq!(calls(&world), json!([]));
    let filled = world.mcpx(["recipes", "run", "find-notes", "count=3", "topic=a"]);
    assert_eq!(filled.stdout(), DONE);
}

#[test]
fn run_says_that_a_script_with_holes_is_a_recipe() {
    (world().mcpx(["run", "find-notes"]).assert().code(2)).stderr(contains("mcpx recipes run"));
}

#[test]
fn recipes_are_saved_listed_and_run_over_http() {
    let world = world();
    let http = world.http();
    let source = "// Doubles.\n// @param n:integer\nemit(2 * @n)";
    assert_eq!(
        http.put("/v1/recipes/twice", json!({ "source": source }))
            .ok()["description"],
        "Doubles."
    );
    assert_eq!(http.get("/v1/recipes/twice").ok()["source"], source);
    let names = |path| column(&http.get(path).ok()["recipes"], "name");
    assert_eq!(names("/v1/recipes"), json!(["find-notes", "twice"]));
    assert_eq!(names("/v1/recipes?q=double"), json!(["twice"]));
    let run = |values| http.post("/v1/recipes/twice/run", json!({ "values": values }));
    assert_eq!(run(json!({"n": -4})).ok()["emits"], json!([-8]));
    run(json!({"n": 1.5})).assert_status(400);
    run(json!({})).assert_status(400);
    http.get("/v1/recipes/thrice").assert_status(404);
}

#[test]
fn a_hole_that_is_not_declared_is_named() {
    let world = World::new();
    for source in ["emit(@topic)", "emit({ a: @topic })"] {
        let saved = world.mcpx(["recipes", "save", "a", source]).assert();
        (saved.code(2)).stderr(contains("line 1: `@topic` needs a line `// @param topic:"));
    }
}
