use mcpx_harness::{Fake, Item, Step, World, claim, contains, json};

#[test]
fn noise_on_stdout_is_logged_and_skipped() {
    let lines = |lines: &[&str]| -> Vec<_> {
        lines
            .iter()
            .map(|&line| Step::Stdout(line.into()))
            .collect()
    };
    let mut in_a_call = lines(&["", r#"{"note":"json-but-not-rpc"}"#, "{torn-in-half", "42"]);
    in_a_call.push(Step::StdoutBytes(b"not-utf8 \xff\xfe\n".to_vec()));
    in_a_call.push(Step::StdoutBytes(b"no-line-feed...".to_vec()));
    let fake = Fake::tool("work", in_a_call).on_start(lines(&["Welcome-banner v1", "", " \r"]));
    let world = World::with_server(fake);

    claim("promise:upstream.noise");
    for _ in 0..2 {
        assert_eq!(
            world.mcpx(["call", "fake.work"]).stdout().trim_end(),
            "work"
        );
    }

    assert_eq!(world.fake().pids().len(), 1);
    let log = world.mcpx(["log", "--json"]).stdout();
    for noise in [
        "Welcome-banner v1",
        "json-but-not-rpc",
        "torn-in-half",
        "not-utf8",
        "no-line-feed",
    ] {
        assert!(log.contains(noise), "the log lacks {noise}: {log}");
    }
}

#[test]
fn a_flood_of_stderr_blocks_nothing_and_a_failure_shows_its_tail() {
    const FLOOD: usize = 256 << 10;
    let dying = [
        Step::StderrFlood(FLOOD),
        Step::Stderr(" its last words".into()),
        Step::Exit(3),
    ];
    let noisy = Fake::tool("work", [Step::StderrFlood(FLOOD)])
        .on_start([Step::StderrFlood(FLOOD)])
        .with(Item::tool("crash").steps(dying.clone()));
    let world = World::with_servers([("noisy", noisy), ("stillborn", Fake::new().on_start(dying))]);

    claim("promise:upstream.stderr-drained");
    assert_eq!(
        world.mcpx(["call", "noisy.work"]).stdout().trim_end(),
        "work"
    );

    for tool in ["noisy.crash", "stillborn.work"] {
        let failure = world
            .mcpx(["call", tool])
            .assert()
            .code(1)
            .stderr(contains("its last words"));
        let shown = failure.get_output().stderr.len();
        assert!(
            shown < FLOOD / 4,
            "{tool} showed {shown} bytes, which is more than a tail"
        );
    }
}

#[test]
fn a_missing_crashing_or_silent_server_is_named_and_hides_no_other() {
    let world = World::with_servers([
        ("crashing", Fake::new().on_start([Step::Exit(1)])),
        ("good", Fake::tools(["work"]).with(Item::prompt("advice"))),
        ("silent", Fake::new().on("initialize", [Step::Hang])),
    ]);
    world.set("mcpServers.silent.mcpx.startTimeout", "100ms");
    world.set(
        "mcpServers.missing.command",
        json!(world.root().join("no-such-program")),
    );
    let bad = ["crashing", "missing", "silent"];

    claim("promise:upstream.one-bad-server");
    let listed = world.http().get("/v1/tools").ok();
    assert_eq!(listed["tools"][0]["name"], "work", "{listed}");
    let failures = listed["failures"].as_array().unwrap();
    let mut failed: Vec<_> = failures
        .iter()
        .map(|failure| failure["server"].as_str())
        .collect();
    failed.sort_unstable();
    assert_eq!(failed, bad.map(Some));

    let ls = world
        .mcpx(["ls"])
        .assert()
        .success()
        .stdout(contains("good"));
    let said = [&ls.get_output().stdout, &ls.get_output().stderr]
        .map(|text| String::from_utf8_lossy(text));
    for name in bad {
        assert!(
            said.concat().contains(name),
            "ls does not report {name}: {said:?}"
        );
        world
            .mcpx(["call", &format!("{name}.work")])
            .assert()
            .failure()
            .stderr(contains(name));
    }

    world
        .mcpx(["search", "work"])
        .assert()
        .success()
        .stdout(contains("good.work"));
    assert_eq!(
        world.mcp().list("prompts/list", "prompts")[0]["name"],
        "good_advice"
    );
    assert_eq!(
        world.mcpx(["call", "good.work"]).stdout().trim_end(),
        "work"
    );
}

#[test]
fn every_list_follows_its_cursors_and_stops_on_a_repeated_one() {
    let names = ["a", "b", "c", "d", "e"];
    let uris = names.map(|name| format!("note://{name}"));
    let templates = names.map(|name| format!("note://{name}/{{part}}"));
    let items = (names
        .into_iter()
        .flat_map(|name| [Item::tool(name), Item::prompt(name)]))
    .chain(uris.iter().map(|uri| Item::resource(uri)))
    .chain(templates.iter().map(|template| Item::template(template)));
    let paged = items.fold(Fake::new().page_size(2), Fake::with);
    let endless = paged.clone().script(|script| script.repeat_cursor = true);

    claim("promise:upstream.all-pages");
    for fake in [paged, endless] {
        let world = World::with_server(fake);
        let mut mcp = world.set("mcp.passthrough", json!(["fake"])).mcp();
        for (method, field, key, expected) in [
            ("tools/list", "tools", "name", json!(names)),
            ("prompts/list", "prompts", "name", json!(names)),
            ("resources/list", "resources", "uri", json!(uris)),
            (
                "resources/templates/list",
                "resourceTemplates",
                "uriTemplate",
                json!(templates),
            ),
        ] {
            let listed = mcp.list(method, field);
            let listed: Vec<_> = listed.iter().map(|entry| &entry[key]).collect();
            assert_eq!(json!(listed), expected, "{method}");

            let requests = world.fake().received(method);
            let first_pages = requests
                .iter()
                .filter(|page| page.params()["cursor"].is_null());
            assert_eq!(requests.len(), 3 * first_pages.count(), "{requests:?}");
        }
    }
}
