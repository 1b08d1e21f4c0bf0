//! Each choice of a flag or an argument differs from the others.

use std::collections::BTreeSet;

use mcpx_harness::{Fake, Item, Step, World, json};

use super::{METHODS, column_of, json_of, run, spec, with_packages, with_registry};
use crate::imports::servers;

/// Runs `line` with each `--persist`, where the other place's file is the one that it would pick.
/// The file of that place must then hold `mark`, and the other must not.
#[track_caller]
fn assert_persists(world: &World, line: &str, mark: &str) {
    let (user, project) = (world.config_file(), world.work_dir().join(".mcpx.json"));
    let holds_mark = || [&user, &project].map(|file| world.read(file).contains(mark));
    world.set("pool.max", 2);
    run(world, &line.replace("PLACE", "project")).stdout();
    assert!(project.exists(), "{line}");
    assert_eq!(holds_mark(), [false, true], "{line}");

    world.write(&project, "{}");
    run(world, &line.replace("PLACE", "user")).stdout();
    assert_eq!(holds_mark(), [true, false], "{line}");
}

#[test]
fn servers_add_persists_for_the_user_or_the_project() {
    assert_persists(
        &World::new(),
        "servers add notes --persist PLACE -- x",
        "notes",
    );
}

#[test]
fn servers_import_persists_for_the_user_or_the_project() {
    let world = World::new();
    world.write(
        "host.json",
        r#"{"mcpServers": {"notes": {"command": "x"}}}"#,
    );
    assert_persists(&world, "servers import host.json --persist PLACE", "notes");
}

#[test]
fn registry_add_persists_for_the_user_or_the_project() {
    let (world, _registry) = with_registry();
    assert_persists(&world, "registry add io.x/notes --persist PLACE", "notes");
}

#[test]
fn settings_set_persists_for_the_user_or_the_project() {
    assert_persists(
        &World::new(),
        "settings set search.limit 3 --persist PLACE",
        "limit",
    );
}

#[test]
fn settings_unset_persists_for_the_user_or_the_project() {
    let world = World::new();
    let files = [world.config_file(), world.work_dir().join(".mcpx.json")];
    for (place, kept) in [("user", [false, true]), ("project", [true, false])] {
        for file in &files {
            world.write(file, r#"{"search": {"limit": 3}}"#);
        }
        run(
            &world,
            &format!("settings unset search.limit --persist {place}"),
        )
        .stdout();
        assert_eq!(
            files.each_ref().map(|it| world.read(it).contains("limit")),
            kept
        );
    }
}

#[test]
fn registry_add_goes_via_each_kind_of_package_or_the_remote() {
    let (world, _registry) = with_registry();
    for via in ["npm", "pypi", "oci", "nuget", "remote"] {
        let line = format!("registry add io.x/notes --persist project --name {via} --via {via}");
        run(&world, &line).stdout();
    }
    let added = servers(&world);
    let commands = ["npm", "pypi", "oci", "nuget"].map(|via| &added[via]["command"]);
    assert_eq!(commands, ["npx", "uvx", "docker", "dnx"]);
    assert_eq!(added["remote"]["url"], "https://notes.test/mcp");
}

#[test]
fn registry_add_goes_via_pypi_where_that_is_not_the_first() {
    let (world, _registry) = with_packages(["npm", "pypi"]);
    run(
        &world,
        "registry add io.x/notes --persist project --via pypi",
    )
    .stdout();
    assert_eq!(servers(&world)["notes"]["command"], "uvx");
}

#[test]
fn completion_is_in_the_language_of_its_shell() {
    let world = World::new();
    for (shell, mark) in [
        ("bash", "complete -F _mcpx"),
        ("elvish", "set edit:completion:arg-completer[mcpx]"),
        ("fish", "complete -c mcpx"),
        ("powershell", "Register-ArgumentCompleter"),
        ("zsh", "#compdef mcpx"),
    ] {
        assert!(
            world.mcpx(["completion", shell]).stdout().contains(mark),
            "{shell}"
        );
    }
}

#[test]
fn request_sends_a_body_with_the_method_get_post_put_or_delete() {
    let world = World::new();
    let limit = |method: &str, body: &[&str]| {
        let request = world.mcpx(["request", method, "/v1/settings/search.limit"]);
        request.args(body).json()["source"].take()
    };
    assert_eq!(limit("PUT", &[r#"{"value": 3}"#]), "runtime");
    assert_eq!(limit("GET", &[]), "runtime");
    assert_eq!(limit("DELETE", &[]), "default");
    let record = r#"request POST /v1/log {"name":"build"}"#;
    assert!(run(&world, record).json()["trace"].is_string());
}

#[test]
fn api_methods_offers_the_operations_of_each_method_or_of_all() {
    let world = World::new();
    world.write("spec.json", spec("http://127.0.0.1"));
    let offered = |methods: &str| {
        let names = column_of(
            &world,
            &format!("api --spec spec.json --methods {methods}"),
            "name",
        );
        serde_json::from_value::<BTreeSet<String>>(names).unwrap()
    };
    for pair in METHODS.chunks(2) {
        assert_eq!(json!(offered(&pair.join(","))), json!(pair));
    }
    assert_eq!(json!(offered("POST")), json!(["post"]));
    for all in ["all", "*"] {
        assert_eq!(json!(offered(all)), json!(METHODS));
    }
}

#[test]
fn log_kind_shows_the_records_of_each_kind_or_of_all() {
    let fake = Fake::tool(
        "work",
        [Step::Stdout("no JSON".into()), Step::Text("done".into())],
    )
    .with(Item::prompt("ask").text("why"))
    .with(Item::resource("note://a").text("a"));
    let world = World::with_server(fake);
    for line in [
        "call fake.work",
        "prompts fake.ask",
        "resources fake note://a",
        "exec 1 --remote",
        "log record name=build",
    ] {
        run(&world, line).stdout();
    }
    let shown = |kinds: &str| {
        let records = json_of(&world, &format!("log --kind {kinds}"));
        let kinds = crate::column(&records, "kind");
        Vec::from_iter(serde_json::from_value::<BTreeSet<String>>(kinds).unwrap()).join(",")
    };
    for kinds in ["call,exec", "outside,prompt", "resource,server", "warning"] {
        assert_eq!(shown(kinds), kinds);
    }
    assert_eq!(
        shown("all"),
        "call,exec,outside,prompt,resource,server,warning"
    );
}
