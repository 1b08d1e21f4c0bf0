use std::fs;
use std::io::{BufRead, BufReader};

use mcpx_harness::{Fake, Item, Step, Transport, Value, World, json, raw};

use super::{P256, files_in};

/// A server that quotes its secrets in a listing, a log, an error and a failed result.
fn gossip(secrets: &str) -> Fake {
    let said = format!("I was given {secrets}");
    let log = json!({"level": "error", "data": said});
    let steps = [
        crate::client::notify("notifications/message", log),
        Step::Error(raw(json!({"code": -32000, "message": said, "data": said}))),
    ];
    (Fake::tool("reject", steps).with(
        Item::tool("fail")
            .field("description", said.clone())
            .steps([Step::ToolError(said.clone())]),
    ))
    .script(|script| script.instructions = Some(said))
}

/// Gives the names of the servers.
fn plant(world: &World, key_line: &str) -> Vec<&'static str> {
    let mut names = Vec::new();
    let mut add = |name: &'static str, fake: Fake, key: &str, value: Value| {
        world.add_server(name, fake);
        world.set(&format!("mcpServers.{name}.{key}"), value);
        names.push(name);
    };
    let remote = |secrets| gossip(secrets).over(Transport::Http);
    let env = || json!({"API_KEY": "planted-in-env"});
    add("env", gossip("planted-in-env"), "env", env());
    let dying = [Step::Stderr("bad planted-in-env".into()), Step::Exit(1)];
    add("dying", Fake::new().on_start(dying), "env", env());
    add(
        "headers",
        remote("planted-in-header"),
        "headers",
        json!({"X-Api-Key": "planted-in-header"}),
    );
    let bearer = json!({"type": "bearer", "token": "/planted-as-token"});
    add(
        "bearer",
        remote("/planted-as-token"),
        "auth",
        bearer.clone(),
    );
    add("refused", Fake::new().oauth(json!({})), "auth", bearer);
    let basic = json!({"type": "basic", "username": "me", "password": "planted-as-password"});
    add(
        "basic",
        remote("planted-as-password"),
        "auth",
        basic.clone(),
    );
    add("encoded", Fake::new().oauth(json!({})), "auth", basic);
    let header = json!({"type": "header", "name": "X-Who", "value": "planted-as-value"});
    add("header", remote("planted-as-value"), "auth", header);

    let machine = |key: &str, value: &str| json!({"type": "oauth", "grant": "client_credentials", "clientId": "me", key: value});
    let failing = || Fake::new().oauth(json!({"tokenStatus": 400}));
    add(
        "secret",
        failing(),
        "auth",
        machine("clientSecret", "planted-as-client-secret"),
    );
    add("signing", failing(), "auth", machine("privateKey", P256));
    let signer = json!({"clients": {"me": {"publicKey": include_str!("keys/p256.public")}}});
    add(
        "key",
        gossip(key_line).oauth(signer),
        "auth",
        machine("privateKey", P256),
    );
    let issued = gossip("access-token-0001 refresh-token-0001 client-secret-0002");
    add(
        "issued",
        issued.oauth(json!({})),
        "auth",
        json!({"type": "oauth"}),
    );

    let url = world
        .add_server("url", remote("planted-in-query planted-as-login"))
        .url();
    let url = url.replace("://", "://me:planted-as-login@");
    world.set("mcpServers.url.url", format!("{url}?key=planted-in-query"));
    world.set(
        "mcpServers.path.url",
        format!("{url}/planted-in-path-0123456789"),
    );
    names.extend(["url", "path"]);
    names
}

#[test]
fn a_secret_in_any_place_that_takes_one_is_in_no_log_error_listing_or_event() {
    let (world, key_line) = (World::new(), P256.lines().nth(1).unwrap());
    let servers = plant(&world, key_line);
    let events = BufReader::new(world.http().get("/v1/events").body).lines();
    let mut seen = Vec::new();
    let mut run = |args: &[&str]| {
        let output = world.mcpx(args).assert().get_output().clone();
        seen.push((args.join(" "), [output.stdout, output.stderr].concat()));
    };

    let issuer = world.upstream("issued");
    issuer.change_oauth(json!({"tokenStatus": 400}));
    let failed_login = world.login("issued").spawn().paste(|it| it).code(1);
    issuer.change_oauth(json!({"tokenStatus": null}));
    world.log_in("issued");
    for server in servers {
        run(&["call", &format!("{server}.reject"), "--json"]);
        run(&["call", &format!("{server}.fail")]);
    }
    for command in ["search given", "types", "catalog", "history"] {
        run(&Vec::from_iter(command.split(' ').chain(["--json"])));
    }
    issuer.change_oauth(json!({"expire": "access", "tokenStatus": 400}));
    run(&["call", "issued.fail"]);
    for command in [
        "ls",
        "doctor",
        "status",
        "config",
        "servers list",
        "auth status",
        "stats errors",
    ] {
        run(&Vec::from_iter(command.split(' ').chain(["--json"])));
    }
    run(&["log", "sql", "select message from log"]);
    run(&["stop"]);

    seen.push((
        "a login".to_owned(),
        failed_login.get_output().stderr.clone(),
    ));
    seen.push((
        "events".to_owned(),
        String::from_iter(events.map_while(Result::ok)).into(),
    ));
    let mut files = [world.state_dir(), world.cache_dir()]
        .map(files_in)
        .concat();
    files.retain(|file| file.is_file() && !file.starts_with(world.state_dir().join("logins")));
    seen.extend(files.iter().map(|file| {
        (
            file.display().to_string(),
            fs::read(file).unwrap_or_default(),
        )
    }));
    let seen = Vec::from_iter(
        seen.iter()
            .map(|(place, bytes)| (place, String::from_utf8_lossy(bytes))),
    );
    // The last are how a `Basic` header and a JWT of these begin.
    let secrets = [
        "planted-",
        "-token-000",
        "-secret-000",
        "-code-000",
        key_line,
        "bWU6cGxh",
        "eyJhbGci",
    ];
    for (place, text) in &seen {
        let leak = secrets.iter().find_map(|secret| text.find(secret));
        assert_eq!(
            leak.map(|at| format!("{:.80}", &text[at..])),
            None,
            "in {place}"
        );
    }
    let masks = "API_KEY X-Api-Key auth.token auth.password auth.value auth.clientSecret \
                 auth.privateKey url access_token refresh_token client_secret client_assertion code";
    for name in masks.split(' ').map(|name| format!("${{{name}}}")) {
        assert!(
            seen.iter().any(|(_, text)| text.contains(&name)),
            "nobody quoted {name}"
        );
    }
}

#[test]
fn masking_leaves_results_and_plain_settings_whole() {
    let tool = Item::tool("say").field("description", "by client_credentials");
    let world = World::with_server(Fake::tools(["result-and-secret"]).with(tool));
    let env = json!({"AUTH_MODE": "client_credentials", "API_KEY": "result-and-secret"});
    world.set("mcpServers.fake.env", env);
    let listing = world.mcpx(["ls", "fake", "--json"]).stdout();
    assert!(listing.contains("by client_credentials"), "{listing}");
    super::assert_works(&world, "result-and-secret");
}
