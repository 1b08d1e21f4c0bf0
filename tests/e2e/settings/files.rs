//! Reading, editing and showing config files.

use mcpx_harness::{Fake, Run, Step, Transport, Value, World, claim, contains, json, wait_until};

use crate::column;

#[test]
fn a_file_with_a_mark_crlf_comments_and_trailing_commas_reads_like_a_clean_one() {
    let world = World::new();
    let entry = world.install("fake", Fake::tools(["get_a", "get_b"]));
    let clean = format!(r#"{{"search": {{"limit": 1}}, "mcpServers": {{"fake": {entry}}}}}"#);
    let saved = format!(
        "\u{feff}// Mine.\r\n\r\n{{ \"search\": {{\"limit\": 1,}}, /* }} */\r\n\"mcpServers\": {{\"fake\": {entry},}},\r\n}}\r\n"
    );

    claim("promise:config.as-saved");
    let [clean, saved] = [("clean", clean), ("saved", saved)].map(|(name, text)| {
        world.write(name, text);
        let run = |line: &str| {
            world
                .mcpx(line.split(' '))
                .args(["--json", "--config", name])
        };
        (
            run("search get").json(),
            run("config").json()["config"].take(),
        )
    });
    assert_eq!(clean.0.as_array().map(Vec::len), Some(1));
    assert_eq!(saved, clean);
}

#[test]
fn a_bad_value_duration_namespace_or_key_names_the_file_the_place_and_the_cause() {
    let world = World::new();
    let block = |text| format!("{{\"mcpServers\": {{\"a\": {{\"mcpx\": {{\n{text}}}}}}}}}");
    world.write_trusted(".mcpx.json", block(r#""namespace": "good""#));

    claim("promise:config.errors-point");
    for (text, place, cause) in [
        (
            "{\"search\":\n{\"limit\": -1}}".to_owned(),
            "2:11",
            "`-1` is not a whole number",
        ),
        (
            "{\"auth\":\n{\"mode\": {}}}".to_owned(),
            "2:10",
            "must be a string",
        ),
        (
            "{\"pool\":\n{\"callTimeout\": 30}}".to_owned(),
            "2:17",
            "`30` is not a duration",
        ),
        (
            block(r#""callTimeout": "soon""#),
            "2:16",
            "`soon` is not a duration",
        ),
        (
            block(r#""namespace": "1 bad-ns""#),
            "2:14",
            "`1 bad-ns` is not a namespace",
        ),
        (
            block(r#""timeout": "1s""#),
            "2:1",
            "unknown key `mcpx.timeout`",
        ),
    ] {
        let file = world.write(".mcpx.json", text);
        for command in ["ls", "config"] {
            let failure = world.mcpx([command]).assert().code(2);
            failure
                .stderr(contains(format!("{}:{place}: ", file.display())))
                .stderr(contains(cause));
        }
    }
    world.write(".mcpx.json", block(r#""namespace": "good""#));
    assert!(world.mcpx(["config"]).stdout().contains("good"));
}

#[test]
fn edits_keep_comments_and_order_all_land_and_never_touch_a_broken_file() {
    let world = World::new();
    let start = "{\n  // First.\n  \"tasks\": { \"ttl\": \"1h\" }, /* Second. */\n  \"mcpServers\": {\n    \"z\": { \"command\": \"z\" }";
    world.write_trusted(".mcpx.json", format!("{start}\n  }}\n}}\n"));
    let lines = [
        "servers add a -- run",
        "servers add b -- run",
        "servers add c -- run",
        "settings set search.limit 3 --persist project",
        "settings set elicit.ttl 4m --persist project",
    ];

    claim("promise:config.edits-keep-the-rest");
    let edits = lines.map(|line| world.mcpx(line.split(' ')).spawn());
    for edit in edits {
        // No reader ever sees a part of a file.
        let text = world.read(".mcpx.json");
        assert!(text.starts_with(start) && text.ends_with("\n}\n"), "{text}");
        edit.finish().success();
    }

    assert!(world.read(".mcpx.json").starts_with(start));
    let config = world.mcpx(["config", "--json"]).json()["config"].take();
    let names = config["mcpServers"].as_object().unwrap().keys();
    assert_eq!(Vec::from_iter(names), ["a", "b", "c", "z"]);
    assert_eq!(
        json!([config["search"], config["elicit"]]),
        json!([{"limit": 3}, {"ttl": "4m"}])
    );

    world.write(".mcpx.json", start);
    for line in [lines[0], lines[3], "servers remove z"] {
        world.mcpx(line.split(' ')).assert().code(2);
        assert_eq!(world.read(".mcpx.json"), start);
    }
}

#[test]
fn variables_expand_in_every_string_and_a_missing_one_fails_its_server_alone() {
    let world = World::new();
    let mut entry = world.install("fake", Fake::tool("who", [Step::Process]));
    let command = entry["command"].take();
    let last_arg = entry["args"].as_array_mut().unwrap().last_mut().unwrap();
    let arg = std::mem::replace(last_arg, "${env:ARG}".into());
    entry["command"] = "${PROGRAM}".into();
    entry["cwd"] = "${UNSET:-sub}".into();
    entry["env"] = json!({"KEY": "${WORD} ${env:WORD} ${WORD:-no} ${UNSET:-yes} $${WORD}"});
    entry["mcpx"] = json!({"namespace": "${WORD}", "description": "about ${WORD}"});
    let beside = world.write(world.config_file().with_file_name("sub/file"), "");
    let remote = Fake::tools(["work"]);
    let url = world.install("remote", remote.over(Transport::Http))["url"].take();
    world
        .set("mcpServers.fake", entry)
        .set(
            "mcpServers.remote",
            json!({"url": "${URL}", "headers": {"x-key": "${WORD}"}}),
        )
        .set(
            "mcpServers.unset",
            json!({"command": "x", "env": {"KEY": "${UNSET}"}}),
        )
        .set("tasks.ttl", "${UNSET:-7m}");
    let variables = [
        ("PROGRAM", command),
        ("ARG", arg),
        ("URL", url),
        ("WORD", "w".into()),
    ];
    let with = |run: Run, (name, value): &(&str, Value)| run.env(name, value.as_str().unwrap());
    let mcpx = |line: &str| variables.iter().fold(world.mcpx(line.split(' ')), with);

    claim("promise:config.variables");
    let server = mcpx("call w.who").json();
    assert_eq!(server["env"]["KEY"], "w w w yes ${WORD}");
    assert_eq!(server["cwd"], json!(beside.parent()));
    assert_eq!(mcpx("call remote.work").stdout(), "work\n");
    assert_eq!(
        world.upstream("remote").headers("tools/call")[0]["x-key"],
        "w"
    );
    assert!(mcpx("ls").stdout().contains("about w"));
    assert_eq!(mcpx("settings get tasks.ttl").stdout(), "7m\n");
    let failure = mcpx("ls unset").assert().code(1);
    failure.stderr(contains("`env.KEY`: the variable `UNSET` is not set"));
}

#[test]
fn config_masks_a_secret_inside_an_argument_or_a_path() {
    let (args, shown): (Vec<_>, Vec<_>) = [
        (
            r#"{"a":1,"b":{"apiKey":"s3"}}"#,
            r#"{"a":1,"b":{"apiKey":***"#,
        ),
        ("Server=db;Password=s;3", "Server=db;Password=***"),
        ("http://a/s/0123456789abcdefghij/mcp", "http://a/s/***/mcp"),
        ("http://a:1/@scope/name", "http://a:1/@scope/name"),
        ("pg://me:s/3@db/a", "pg://***@db/a"),
    ]
    .into_iter()
    .unzip();
    let world = World::new();
    world.set("mcpServers.a", json!({"command": "run", "args": args}));
    let config = world.mcpx(["config", "--json"]).json();
    assert_eq!(config["config"]["mcpServers"]["a"]["args"], json!(shown));
}

#[test]
fn config_shows_the_files_and_their_merge_with_no_secret() {
    let world = World::new();
    world
        .set("search.limit", 1)
        .set("tasks.ttl", "${TTL:-2m}")
        .set("mcpServers.near", json!({"command": "hidden"}))
        .set("mcpServers.far", json!({"url": "http://me:hunter2@127.0.0.1:1/mcp?k=hunter2", "headers": {"A": "hunter2"}}));
    let near = json!({"command": "run", "args": ["--token", "hunter2"], "env": {"A": "hunter2", "B": "${SECRET}"}, "oauth": {"secret": "hunter2"}});
    let project = json!({"search.limit": 2, "mcpServers": {"near": near}});
    let project = world.write_trusted(".mcpx.json", project.to_string());
    let config = || world.mcpx(["config"]).env("SECRET", "hunter2");

    let merged = json!({
        "search": {"limit": 2},
        "tasks": {"ttl": "${TTL:-2m}"},
        "mcpServers": {
            "near": {"command": "run", "args": ["--token", "***"], "env": {"A": "***", "B": "${SECRET}"}, "oauth": {"secret": "***"}},
            "far": {"url": "http://***@127.0.0.1:1/mcp?k=***", "headers": {"A": "***"}},
        },
    });
    let files = [project, world.config_file()];
    assert_eq!(
        config().args(["--json"]).json(),
        json!({"files": files, "config": merged})
    );
    let [project, user] = files.each_ref().map(|file| file.display());
    assert_eq!(
        config().stdout(),
        format!("// {project}\n// {user}\n{merged:#}\n")
    );
    assert!(world.processes().is_empty());
}

#[test]
fn add_refuses_a_namespace_that_another_server_has() {
    let world = World::new();
    world.set("mcpServers.a-b", json!({"command": "run"}));
    world.set(
        "mcpServers.off-line",
        json!({"command": "run", "disabled": true}),
    );
    for line in [
        "servers add a.b -- run",
        "servers add a_b --persist user --url http://127.0.0.1:1",
    ] {
        let failure = world.mcpx(line.split(' ')).assert().code(1);
        failure.stderr(contains("`a_b` belongs to `a-b`"));
    }
    let clash = json!({"name": "a b", "command": "run"});
    world.http().post("/v1/servers", clash).assert_status(409);
    world
        .mcpx("servers add off_line -- run".split(' '))
        .stdout();
    let servers = world.mcpx(["servers", "list", "--json"]).json();
    assert_eq!(
        column(&servers, "name"),
        json!(["a-b", "off-line", "off_line"])
    );
}

#[test]
fn an_edit_takes_effect_with_no_request() {
    let world = World::with_server(Fake::tools(["work"]));
    assert_eq!(world.mcpx(["call", "fake.work"]).stdout(), "work\n");
    let server = world.fake().pids()[0];

    world.set("mcpServers", json!({}));

    wait_until("the server to end", || !world.processes().contains(&server));
}

#[test]
fn a_broken_edit_keeps_the_old_config_and_shows_in_the_log_status_and_doctor() {
    let world = World::with_server(Fake::tools(["work"]));
    world.start_daemon();

    claim("promise:config.bad-reload-is-loud");
    world.write(world.config_file(), "{ broken");

    assert_eq!(world.mcpx(["call", "fake.work"]).stdout(), "work\n");
    let warning = world.mcpx(["status", "--json"]).json()["warnings"][0].take();
    let warning = warning.as_str().unwrap();
    assert!(warning.contains("config.json:1:") && warning.ends_with("last good config"));
    let log = world.mcpx(["log", "--kind", "warning", "--json"]).json();
    assert_eq!(column(&log, "message"), json!([warning]));
    let doctor = world.mcpx(["doctor"]).assert();
    doctor.stdout(contains("config.json:1:"));
}

#[test]
fn status_reports_a_broken_config_when_no_daemon_runs() {
    let world = World::new();
    world.write(".mcpx.json", "{ broken");
    let status = world.mcpx(["status"]).assert().success();
    status.stderr(contains(".mcpx.json:1:"));
    let warning = &world.mcpx(["status", "--json"]).json()["warnings"][0];
    assert!(warning.as_str().unwrap().ends_with("no daemon can start"));
}

#[test]
fn resolve_gives_the_files_and_the_daemon_of_a_directory() {
    let world = World::new();
    let http = world.set("search.limit", 1).http();
    let project = world.write_trusted("a/.mcpx.json", r#"{"daemon": {"endpoint": "./other"}}"#);
    world.write("a/b/file", "");
    let resolve = |dir: &str| {
        http.get(&format!(
            "/v1/resolve?dir={}/{dir}",
            world.work_dir().display()
        ))
    };

    let here = resolve("").ok();
    assert_eq!(here["socket"], json!(world.start_daemon()));
    assert_eq!(here["running"], true);
    let status = world.mcpx("status --json --daemon-endpoint none".split(' '));
    assert_eq!(
        resolve("a/b/../b").ok(),
        json!({
            "dir": world.work_dir().join("a/b"),
            "configFiles": [project, world.config_file()],
            "socket": status.current_dir("a").json()["socket"],
            "running": false,
            "endpoint": world.work_dir().join("a/other"),
        })
    );
    resolve("a/b/file").assert_status(400);
    http.get("/v1/resolve?dir=a").assert_status(400);
}

#[test]
fn variables_expand_in_type_and_protocol() {
    let world = World::with_server(Fake::tools(["work"]).over(Transport::Sse));
    world
        .set("mcpServers.fake.type", "${UNSET:-sse}")
        .set("mcpServers.fake.protocol", "${UNSET:-legacy}")
        .set(
            "mcpServers.unset",
            json!({"command": "x", "protocol": "${UNSET}"}),
        );

    assert_eq!(world.mcpx(["call", "fake.work"]).stdout(), "work\n");
    assert_eq!(world.fake().heads()[0]["verb"], "GET");
    assert!(world.fake().received("server/discover").is_empty());
    let failure = world.mcpx(["ls", "unset"]).assert().code(1);
    failure.stderr(contains("`protocol`: the variable `UNSET` is not set"));
}
