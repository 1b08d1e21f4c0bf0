use mcpx_harness::{
    Fake, Revision, Step, Transport, Via, World, claim, contains, each_revision, json, raw,
};

use super::{passing_through, said};

fn mirror() -> Fake {
    Fake::tool("work", [Step::Client])
}

#[track_caller]
fn spoken(world: &World) -> String {
    let seen = world.mcpx(["call", "fake.work"]).json();
    seen["revision"].as_str().unwrap().to_owned()
}

each_revision!(a_server_works_on_every_transport, all, |revision| {
    use Transport::*;
    let fake = |transport| mirror().revision(revision).over(transport);
    let servers = [("a", Stdio), ("b", Http), ("c", HttpJson), ("d", Sse)];
    let world = World::with_servers(servers.map(|(name, transport)| (name, fake(transport))));
    for (name, _) in servers {
        let seen = world.mcpx(["call", &format!("{name}.work")]).json();
        assert_eq!(seen["revision"], revision.as_str(), "{name}");
    }
});

each_revision!(
    a_server_gets_initialized_and_its_ping_answered,
    legacy,
    |revision| {
        let ping = Step::Stdout(json!({"jsonrpc": "2.0", "id": "p", "method": "ping"}).to_string());
        let world = World::with_server(Fake::tool("work", [ping]).revision(revision));
        for _ in 0..2 {
            world.mcpx(["call", "fake.work"]).assert().success();
        }
        assert_eq!(world.fake().received("notifications/initialized").len(), 1);
        let messages = world.fake().messages();
        assert!(
            messages
                .iter()
                .any(|it| it.json["id"] == "p" && *it.result() == json!({}))
        );
    }
);

#[test]
fn a_server_that_exits_on_rejects_or_ignores_the_probe_works_and_is_not_probed_again() {
    let rejection = Step::Error(raw(json!({"code": -32602, "message": "not initialized"})));

    claim("promise:protocol.era-probe");
    for reaction in [Step::Exit(1), rejection, Step::Hang] {
        let world = World::with_server(mirror().on("server/discover", [reaction]));
        assert_eq!(spoken(&world), "2025-11-25");
        world.mcpx(["stop"]).assert().success();
        assert_eq!(spoken(&world), "2025-11-25");
        assert_eq!(world.fake().received("server/discover").len(), 1);
        assert!(world.fake().received("notifications/cancelled").is_empty());
    }
}

#[test]
fn a_remembered_era_that_proves_wrong_is_probed_again() {
    let world = World::new();
    world.add_server("fake", mirror());
    for revision in [Revision::Nov2025, Revision::Jul2026, Revision::Jun2025] {
        world.install("fake", mirror().revision(revision));
        world.mcpx(["restart", "--lazy"]).assert().success();
        assert_eq!(spoken(&world), revision.as_str());
    }
}

#[test]
fn a_memory_of_this_version_is_used_and_any_other_is_passed_over() {
    let world = World::with_server(mirror().dual_era());
    assert_eq!(spoken(&world), "2026-07-28");
    let mut files = std::fs::read_dir(world.state_dir().join("eras")).unwrap();
    let file = files.next().unwrap().unwrap().path();
    for (stored, expected) in [
        (r#"{"version":1,"era":"legacy"}"#, "2025-11-25"),
        (r#"{"version":2,"era":"legacy"}"#, "2026-07-28"),
        (r#"{"vers"#, "2026-07-28"),
    ] {
        world.write(&file, stored);
        world.mcpx(["restart", "--lazy"]).assert().success();
        assert_eq!(spoken(&world), expected, "{stored}");
    }
}

#[test]
fn a_modern_server_that_starts_slowly_is_not_taken_for_a_legacy_one() {
    for fake in [mirror().revision(Revision::Jul2026), mirror().dual_era()] {
        let world = World::with_server(fake.on_start([Step::Hold("start".into())]).through_shell(
            // The copy of its input shows what was sent while it had not begun to read.
            r#"tee -a "$HOME/input" | "$@""#,
        ));
        let call = world.mcpx(["call", "fake.work"]).spawn();
        mcpx_harness::wait_until("the gateway to try a handshake", || {
            let input = std::fs::read_to_string(world.home().join("input"));
            input.is_ok_and(|input| input.contains("initialize"))
        });
        world.fake().release("start");
        assert_eq!(call.json()["revision"], "2026-07-28");
    }
}

#[test]
fn a_server_of_only_unknown_modern_revisions_is_refused_without_a_handshake() {
    let error = json!({"code": -32022, "message": "no", "data": {"supported": ["2099-01-01"]}});
    let world = World::with_server(mirror().on("server/discover", [Step::Error(raw(error))]));
    let run = world.mcpx(["call", "fake.work"]);
    run.assert().code(1).stderr(contains("2099-01-01"));
    assert!(world.fake().received("initialize").is_empty());
}

#[test]
fn protocol_legacy_sends_no_probe() {
    let world = World::with_server(mirror().dual_era());
    world.set("mcpServers.fake.protocol", "legacy");
    assert_eq!(spoken(&world), "2025-11-25");
    assert!(world.fake().received("server/discover").is_empty());
    world.set("mcpServers.fake.protocol", "modern");
    assert_eq!(spoken(&world), "2026-07-28");
}

#[test]
fn an_unknown_protocol_is_a_config_error() {
    let world = World::with_server(mirror());
    world.set("mcpServers.fake.protocol", "newest");
    let run = world.mcpx(["ls"]);
    run.assert()
        .code(2)
        .stderr(contains("modern, legacy or follow"));
}

#[test]
fn protocol_follow_gives_each_era_and_set_of_capabilities_its_own_instance() {
    let world = passing_through(mirror().dual_era());
    world.set("mcpServers.fake.protocol", "follow");
    for (revision, capabilities) in [
        (Revision::Nov2025, json!({})),
        (Revision::Nov2025, json!({"sampling": {}})),
        (Revision::Jul2026, json!({})),
        (Revision::Nov2025, json!({})),
    ] {
        let mut mcp = world.client_with(Via::Http, revision, capabilities.clone());
        let seen = said(&mcp.call("work", "{}"));
        assert_eq!(seen["revision"], revision.as_str());
        assert_eq!(seen["capabilities"]["sampling"], capabilities["sampling"]);
    }
    assert_eq!(world.fake().pids().len(), 3);
}

#[test]
fn protocol_follow_falls_back_to_the_era_that_the_server_has() {
    let world = World::with_server(mirror().revision(Revision::Jul2026));
    world.set("mcpServers.fake.protocol", "follow");
    assert_eq!(spoken(&world), "2026-07-28");
}

#[test]
fn a_batch_from_a_server_is_read() {
    let fake = mirror().revision(Revision::Mar2025);
    let world = World::with_server(fake.script(|script| script.batch_replies = true));
    assert_eq!(spoken(&world), "2025-03-26");
}

#[test]
fn one_callers_short_start_limit_fails_no_other_caller() {
    let world = World::with_server(mirror().on("initialize", [Step::Hold("start".into())]));
    world.set("mcpServers.fake.protocol", "legacy");
    let hasty = || world.mcpx(["ls", "--pool-start-timeout", "30ms"]).stdout();
    assert_eq!(hasty(), "fake  failed\n");

    let earlier = world.fake().received("initialize").len();
    let patient = world.mcpx(["ls"]).spawn();
    world.fake().wait_for(earlier + 1, "initialize");
    // This one queues behind the patient one's start, for no longer than its own limit.
    let queued = world.mcpx(["call", "fake.work", "--pool-start-timeout", "30ms"]);
    queued.assert().code(124);
    world.fake().release("start");
    assert_eq!(patient.stdout(), "fake  1 tool\n");
}
