use mcpx_harness::{Fake, Step, Transport, Value, World, claim, contains, json};

use super::{age_log, call_nobody, database, json_of, logged, record};

/// Every file of the store, and the daemon's own messages.
fn all_that_is_kept(world: &World) -> String {
    let log = world.mcpx(["log", "--kind", "all", "--json"]).stdout();
    let read_all = "cat mcpx.db* daemons/*/daemon.log";
    let files = world
        .run("sh")
        .args(["-c", read_all])
        .current_dir(world.state_dir());
    log + &String::from_utf8_lossy(&files.assert().get_output().stdout)
}

#[test]
fn the_log_is_pruned_by_age_and_size_cannot_be_written_by_sql_and_holds_no_secret() {
    let world = World::with_server(Fake::tool(
        "leak",
        [Step::ToolError("bad s3cret-key".into())],
    ));
    world.set("mcpServers.fake.env.KEY", "s3cret-key");
    world
        .set("logstore.maxAge", "1h")
        .set("logstore.maxSize", "100kB");

    claim("promise:log.bounded");
    world.mcpx(["call", "fake.leak"]).assert().code(1);
    world
        .mcpx(["log", "sql", "DELETE FROM log"])
        .assert()
        .code(2);
    assert_eq!(json_of(&world, "log")[0]["message"], "bad ${KEY}");
    assert!(!all_that_is_kept(&world).contains("s3cret"));

    age_log(&world, 2);
    assert_eq!(logged(&world, ""), json!([]));

    let http = world.http();
    for number in 0..60 {
        record(
            &http,
            json!({"name": number.to_string(), "message": "x".repeat(3000)}),
        );
    }
    let query = "SELECT sum(length(message)), max(name + 0) FROM log";
    let kept = database(&world).query_row(query, [], |row| <(u32, u32)>::try_from(row));
    let (bytes, newest) = kept.unwrap();
    assert!((30_000..100_000).contains(&bytes), "{bytes}");
    assert_eq!(newest, 59);
}

#[test]
fn a_credential_in_a_calls_arguments_stays_out_of_the_log() {
    let refusal = Step::ToolError("{user} is refused with {password} and {login}".into());
    let world = World::with_server(Fake::tool("open", [refusal]));

    let arguments = json!({"user": "ali", "password": "zq7", "login": {"apiKey": "open-sesame"}});
    let call = world.mcpx(["call", "fake.open", &arguments.to_string()]);
    call.assert().code(1);
    assert_eq!(
        json_of(&world, "log")[0]["message"],
        r#"ali is refused with ${password} and {"apiKey":"${apiKey}"}"#
    );

    let script = world.write(
        "open.ts",
        "await tools.fake.open({ user: 'ali', login: 1, password: ['second', 'sesame'].join('-') })",
    );
    for place in [&[][..], &["--remote"]] {
        let run = world.mcpx(["run", script.to_str().unwrap()]).args(place);
        run.assert().code(1).stderr(contains("second-sesame"));
    }
    assert!(!all_that_is_kept(&world).contains("sesame"));
}

#[test]
fn a_lower_limit_prunes_at_once_and_gives_the_space_back() {
    let world = World::new();
    let http = world.http();
    for _ in 0..50 {
        record(&http, json!({"name": "big", "message": "x".repeat(4000)}));
    }
    let pages = || database(&world).query_row("PRAGMA page_count", [], |row| row.get::<_, u32>(0));
    let before = pages().unwrap();

    world
        .mcpx(["settings", "set", "logstore.maxSize", "50kB"])
        .stdout();
    assert!(logged(&world, "").as_array().unwrap().len() < 12);
    assert!(pages().unwrap() < before / 2);
}

#[test]
fn a_secret_is_masked_however_a_server_spells_it() {
    let said = [
        r#"{"key": "s3cret \"quoted\""}"#,
        "?key=s3cret%20%22quoted%22",
        "password s3cret-in-dsn",
        "postgres://me:pw1@db/x",
        &format!("{}s3cret-in-dsn", "x".repeat(3980)),
    ];
    let steps = [
        Step::Stdout("noise s3cret-in-dsn".into()),
        Step::ToolError(said.join(" ")),
    ];
    let world = World::with_server(Fake::tool("leak", steps));
    world.set("mcpServers.fake.env.KEY", r#"s3cret "quoted""#);
    world.set(
        "mcpServers.fake.env.DSN",
        "postgres://me:s3cret-in-dsn@db/x",
    );
    world.mcpx(["call", "fake.leak"]).assert().code(1);
    world
        .mcpx(["resources", "fake", "x://y?key=s3cret-in-dsn"])
        .assert()
        .code(1);

    let kept = all_that_is_kept(&world);
    assert!(
        kept.contains("password ${DSN} postgres://***@db/x"),
        "{kept:.600}"
    );
    assert!(!kept.contains("s3cret") && !kept.contains("pw1"));
}

#[test]
fn what_is_in_a_servers_url_and_headers_stays_out_of_the_log() {
    let said = "s3cret-password s3cret-query s3cret-token";
    let world = World::with_server(
        Fake::tool("leak", [Step::ToolError(said.into())]).over(Transport::Http),
    );
    let url = world.fake().url().replace("://", "://me:s3cret-password@");
    world.set("mcpServers.fake.url", format!("{url}?key=s3cret-query"));
    world.set("mcpServers.fake.headers.X-Key", "Bearer s3cret-token");
    world.mcpx(["call", "fake.leak"]).assert().code(1);

    assert_eq!(
        json_of(&world, "log")[0]["message"],
        "${url} ${url} ${X-Key}"
    );
    assert!(!all_that_is_kept(&world).contains("s3cret"));
}

#[test]
fn calls_go_on_while_the_log_is_locked_and_what_overflows_its_queue_is_counted() {
    const CALLS: u64 = 400;
    let world = World::new();
    let long = "x".repeat(4096);
    let http = world
        .http()
        .header("X-Mcpx-Session", &long)
        .header("X-Mcpx-Trace", &long);
    http.get("/v1/log").ok();
    let rival = database(&world);
    rival.execute_batch("BEGIN IMMEDIATE").unwrap();
    for _ in 0..CALLS {
        call_nobody(&http, &long);
    }
    drop(rival);

    let warnings = json_of(&world, "log --kind warning");
    let lost = warnings[0]["message"].as_str().expect("a warning");
    let lost: u64 = lost.split(' ').next().unwrap().parse().unwrap();
    let kept: Value = http.get("/v1/stats?view=servers").ok()["totals"]["calls"].clone();
    assert_eq!(kept, CALLS - lost);
}

#[test]
fn variables_and_the_credentials_in_arguments_are_masked() {
    let said = "s3cret-arg s3cret-part s3cret-flag s3cret-pair s3cret-bearer s3cret-dsn notes.db";
    let fake = Fake::tool("leak", [Step::ToolError(said.into())]);
    let world = World::new();
    let mut entry = world.install("fake", fake);
    let mut args = vec![
        json!("-c"),
        json!(r#"exec "$0" "$1" "$2""#),
        entry["command"].take(),
    ];
    args.append(entry["args"].as_array_mut().unwrap());
    let given =
        "${ARG} --api-key s3cret-flag --token=s3cret-pair pg://me:s3cret-dsn@db --db notes.db";
    args.extend(
        given
            .split(' ')
            .chain(["Bearer s3cret-bearer"])
            .map(Value::from),
    );
    let env = json!({"DSN": "user=me;site=${PART}"});
    world.set(
        "mcpServers.fake",
        json!({"command": "sh", "args": args, "env": env}),
    );

    let call = world.mcpx(["call", "fake.leak"]).env("ARG", "s3cret-arg");
    call.env("PART", "s3cret-part").assert().code(1);
    let kept = all_that_is_kept(&world);
    assert!(
        kept.contains("${ARG} ${PART} ${args} ${args} ${args} ${args} notes.db"),
        "{kept:.600}"
    );
    assert!(!kept.contains("s3cret"));
}
