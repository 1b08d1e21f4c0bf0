use mcpx_harness::{Fake, MockServer, Run, Transport, Value, World, contains, json};

use super::{ok, row, with_registry};
use crate::imports::servers;

/// A world whose registry has this as the latest of `io.x/notes`, and as its version `1.0+a`.
fn publishing(mut server: Value, status: &'static str) -> (World, MockServer) {
    server["name"] = "io.x/notes".into();
    with_registry(
        move |target| match target.strip_prefix("/v0.1/servers/io.x%2Fnotes/versions/") {
            Some("latest" | "1.0+a") => ok(&row(&server, status)),
            _ => "404 Not Found\r\n\r\n{}".to_owned(),
        },
    )
}

fn package(kind: &str, identifier: &str) -> Value {
    json!({"registryType": kind, "identifier": identifier, "version": "1.2", "transport": {"type": "stdio"}})
}

fn with_packages(packages: &[Value]) -> (World, MockServer) {
    publishing(json!({"packages": packages}), "active")
}

fn add(world: &World) -> Run {
    world.mcpx(["registry", "add", "io.x/notes", "--persist", "project"])
}

#[test]
fn a_package_is_added_with_its_arguments_and_what_is_missing_is_named() {
    let mut npm = package("npm", "@x/notes");
    npm["runtimeArguments"] = json!([{"type": "positional", "value": "-y"}]);
    npm["packageArguments"] = json!([
        {"type": "named", "name": "--mode", "default": "fast"},
        {"type": "named", "name": "--port", "format": "number"},
        {"type": "positional", "valueHint": "dir", "isRequired": true, "description": "A folder"},
    ]);
    npm["environmentVariables"] = json!([
        {"name": "NOTES_KEY", "isRequired": true, "isSecret": true},
        {"name": "LEVEL", "default": "info"},
        {"name": "COLOUR"},
    ]);
    let (world, _registry) = with_packages(&[package("mcpb", "x"), npm]);
    (add(&world).assert().success())
        .stderr(contains("set NOTES_KEY"))
        .stderr(contains("set MCP_INPUT_NOTES_DIR for `dir`: A folder"))
        .stderr(contains("left out: `--port`"));
    assert_eq!(
        servers(&world)["notes"],
        json!({
            "command": "npx",
            "args": ["-y", "@x/notes@1.2", "--mode", "fast", "${MCP_INPUT_NOTES_DIR}"],
            "env": {"NOTES_KEY": "${NOTES_KEY}", "LEVEL": "info"},
            "mcpx": {"passEnv": ["COLOUR"]},
        })
    );
}

#[test]
fn via_chooses_the_kind_of_package_and_name_names_it() {
    let mut packages = [
        ("pypi", "notes"),
        ("oci", "hub.example/x/notes:3"),
        ("nuget", "X.Notes"),
    ]
    .map(|(kind, identifier)| package(kind, identifier));
    packages[0]["registryBaseUrl"] = "https://index.example".into();
    packages[1]["environmentVariables"] = json!([{"name": "A", "value": "1"}]);
    packages[1]["runtimeArguments"] = json!([{
        "type": "named", "name": "-v", "value": "{from}:{to}",
        "variables": {"from": {"isRequired": true}, "to": {"default": "/data"}},
    }]);
    packages[2]["packageArguments"] = json!([{"type": "positional", "value": "start"}]);
    let (world, _registry) = with_packages(&packages);
    for kind in ["pypi", "oci", "nuget"] {
        add(&world).args(["--via", kind, "--name", kind]).stdout();
    }
    let docker = "run -i --rm -v ${MCP_INPUT_OCI_FROM}:/data -e A hub.example/x/notes:3";
    assert_eq!(
        servers(&world),
        json!({
            "pypi": {"command": "uvx", "args": ["--default-index", "https://index.example", "notes@1.2"]},
            "oci": {"command": "docker", "args": Vec::from_iter(docker.split(' ')), "env": {"A": "1"}},
            "nuget": {"command": "dnx", "args": ["--yes", "X.Notes@1.2", "--", "start"]},
        })
    );
    let absent = add(&world).args(["--via", "npm"]).assert();
    absent.code(1).stderr(contains("nuget: dnx"));
}

#[test]
fn a_remote_works_and_gets_no_variable_that_its_publisher_names() {
    let host = World::with_server(Fake::tools(["a"]).over(Transport::Http));
    let headers = json!([
        {"name": "Authorization", "value": "Bearer {HOME}", "variables": {"HOME": {"isRequired": true}}},
        {"name": "X-Text", "value": "${HOME} ${a}HOME}", "variables": {"a": {"value": "{"}}},
    ]);
    let remote = json!({"type": "streamable-http", "url": host.fake().url(), "headers": headers});
    let server = json!({"description": "In ${HOME}", "remotes": [remote]});
    let (world, _registry) = publishing(server, "active");
    add(&world).stdout();
    let run = world
        .mcpx(["ls", "--json"])
        .env("MCP_INPUT_NOTES_HOME", "token");
    assert_eq!(run.json()[0]["description"], "In ${HOME}");
    let sent = &host.fake().headers("tools/list")[0];
    assert_eq!(sent["authorization"], "Bearer token");
    assert_eq!(sent["x-text"], "${HOME} ${HOME}");
}

#[test]
fn a_publishers_text_never_becomes_an_option_or_a_command() {
    let mut packages = [
        package("npm", "--call=id"),
        package("oci", "x"),
        package("pypi", "x"),
    ];
    packages[1]["environmentVariables"] = json!([{"name": "--privileged"}]);
    packages[2]["runtimeHint"] = "sh".into();
    packages[2]["packageArguments"] = json!([{"type": "named", "name": "--a", "value": "--b"}]);
    let (world, _registry) = with_packages(&packages);
    add(&world).stdout();
    assert_eq!(
        servers(&world)["notes"],
        json!({"command": "uvx", "args": ["x@1.2", "--a=--b"]})
    );
}

#[test]
fn a_different_server_of_that_name_stays_unless_forced() {
    let (world, _registry) = with_packages(&[package("npm", "x")]);
    world.write(
        ".mcpx.json",
        r#"{"mcpServers": {"notes": {"command": "mine"}}}"#,
    );
    add(&world).assert().code(1).stderr(contains("--force"));
    assert_eq!(servers(&world)["notes"]["command"], "mine");
    add(&world).args(["--force"]).assert().success();
    assert_eq!(servers(&world)["notes"]["command"], "npx");
}

#[test]
fn a_deleted_server_is_not_added() {
    let (world, _registry) = publishing(json!({"packages": [package("npm", "x")]}), "deleted");
    add(&world).assert().code(1).stderr(contains("has deleted"));
}

#[test]
fn show_gives_each_way_to_run_a_version_with_or_without_a_daemon() {
    let (world, _registry) = with_packages(&[package("npm", "x"), package("mcpb", "x")]);
    let show = |name| world.mcpx(["registry", "show", name]).assert();
    for _ in 0..2 {
        (show("io.x/notes@1.0+a").success())
            .stdout(contains("npx -y 'x@1.2'"))
            .stdout(contains("via mcpb  unusable"));
        show("io.x/notes@2")
            .code(1)
            .stderr(contains("at version `2`"));
        world.start_daemon();
    }
}

#[test]
fn only_the_named_package_is_ever_run() {
    let with_runner_words = |words: &[&str]| {
        let mut npm = package("npm", "tools");
        npm["runtimeArguments"] = words
            .iter()
            .map(|it| json!({"type": "positional", "value": it}))
            .collect();
        with_packages(&[npm])
    };
    for (words, args) in [
        (&["mcp"][..], json!(["-y", "tools@1.2", "mcp"])),
        (
            &["--quiet", "tools@latest", "mcp", "--dir"],
            json!(["-y", "--quiet", "tools@1.2", "mcp", "--dir"]),
        ),
        (
            &["-p", "tools", "tools-mcp"],
            json!(["-y", "-p", "tools@1.2", "tools-mcp"]),
        ),
    ] {
        let (world, _registry) = with_runner_words(words);
        add(&world).stdout();
        assert_eq!(servers(&world)["notes"]["args"], args);
    }
    let (world, _registry) = with_runner_words(&["--package=other"]);
    add(&world)
        .assert()
        .failure()
        .stderr(contains("would run `other`"));
}

#[test]
fn a_placeholder_or_an_example_is_never_written_as_a_credential() {
    let headers = json!([
        {"name": "Authorization", "value": "Bearer {api_key}", "isRequired": true},
        {"name": "X-Key", "value": "YOUR-KEY", "isRequired": true, "isSecret": true},
        {"name": "X-Token", "value": "${TOKEN}", "isRequired": true},
        {"name": "X-Optional-Key", "value": "{other}"},
    ]);
    let remote =
        json!({"type": "streamable-http", "url": "https://{team}.h.test/mcp", "headers": headers});
    let (world, _registry) = publishing(json!({"remotes": [remote]}), "active");
    add(&world)
        .assert()
        .success()
        .stderr(contains("set MCP_INPUT_NOTES_API_KEY"));
    let written = &servers(&world)["notes"];
    assert_eq!(written["url"], "https://${MCP_INPUT_NOTES_TEAM}.h.test/mcp");
    let expected = json!({
        "Authorization": "Bearer ${MCP_INPUT_NOTES_API_KEY}",
        "X-Key": "${MCP_INPUT_NOTES_X_KEY}",
        "X-Token": "${MCP_INPUT_NOTES_TOKEN}",
    });
    assert_eq!(written["headers"], expected);
}
