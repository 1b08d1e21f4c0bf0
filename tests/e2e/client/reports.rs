//! Progress, log messages and cancellation.

use mcpx_harness::{
    Event, Fake, Item, Level, Mcp, Message, Revision, Signal, Step, Transport, World, claim,
    each_revision, json, signal, wait_until,
};

use super::{caller, each, notify, passing_through};

const PROGRESS: &str = "notifications/progress";
const LOG: &str = "notifications/message";
const CANCELLED: &str = "notifications/cancelled";

fn progress(progress: u64) -> Step {
    Step::Progress {
        progress,
        total: Some(1000),
        message: None,
    }
}

fn call_with_token(mcp: &mut Mcp, tool: &str) -> Message {
    mcp.request(
        "tools/call",
        json!({"name": tool, "_meta": {"progressToken": "mine"}}),
    )
}

fn talkative() -> Fake {
    let log = |level, data: &str| Step::Log {
        level,
        data: data.to_owned(),
    };
    Fake::tool(
        "work",
        [
            progress(1),
            log(Level::Debug, "fine"),
            log(Level::Error, "grave"),
        ],
    )
}

each_revision!(progress_and_logs_reach_the_caller, all, |revision| {
    let world = passing_through(talkative().revision(revision));
    let mut mcp = caller(&world, json!({}));
    mcp.log_level("debug");
    call_with_token(&mut mcp, "work").result();
    assert_eq!(each(&mcp.drain(PROGRESS), "progressToken"), json!(["mine"]));
    assert_eq!(each(&mcp.drain(LOG), "data"), json!(["fine", "grave"]));
});

#[test]
fn a_legacy_server_gets_the_most_verbose_level_and_each_caller_its_own() {
    let world = passing_through(talkative());

    claim("promise:relay.log-level");
    for (level, heard) in [
        ("error", json!(["grave"])),
        ("debug", json!(["fine", "grave"])),
        ("error", json!(["grave"])),
    ] {
        let mut mcp = caller(&world, json!({}));
        mcp.log_level(level);
        mcp.call("work", "{}").result();
        assert_eq!(each(&mcp.drain(LOG), "data"), heard);
    }
    let levels = each(&world.fake().received("logging/setLevel"), "level");
    assert_eq!(levels, json!(["error", "debug"]));
}

#[test]
fn progress_only_increases_is_thinned_and_belongs_to_a_running_call() {
    let stray = |token| notify(PROGRESS, json!({"progressToken": token, "progress": 900}));
    let uneven = [
        progress(2),
        progress(2),
        progress(1),
        stray(77),
        progress(3),
    ];
    let late = [Step::Text("done".into()), progress(4)];
    // The gateway's token for the first call is 1.
    let fake = Fake::tool("uneven", uneven.into_iter().chain(late))
        .with(Item::tool("after").steps([stray(1)]))
        .with(Item::tool("flood").steps((1..=1000).map(progress)));
    let world = passing_through(fake);
    let mut mcp = caller(&world, json!({}));
    mcp.listen();

    claim("promise:relay.progress-rules");
    call_with_token(&mut mcp, "uneven").result();
    call_with_token(&mut mcp, "after").result();
    assert_eq!(each(&mcp.drain(PROGRESS), "progress"), json!([2, 3]));

    call_with_token(&mut mcp, "flood").result();
    let reports = mcp.drain(PROGRESS);
    assert!(reports.len() < 500, "{} reports", reports.len());
    assert_eq!(reports.last().unwrap().params()["progress"], 1000);
}

#[test]
fn progress_extends_the_timeout_up_to_a_cap() {
    let paced = |count| (1..=count).flat_map(|step| [progress(step), Step::DelayMs(20)]);
    let fake = Fake::tool("steady", paced(25)).with(Item::tool("endless").steps(paced(250)));
    let world = passing_through(fake);
    world.mcpx(["ls"]).assert().success();
    world.set("pool.callTimeout", "400ms");
    let mut mcp = caller(&world, json!({}));

    claim("promise:relay.progress-extends-timeout");
    assert_eq!(call_with_token(&mut mcp, "steady").text(), "steady");
    assert_eq!(world.mcpx(["call", "fake.steady"]).stdout(), "steady\n");
    for reply in [
        mcp.call("steady", "{}"),
        call_with_token(&mut mcp, "endless"),
    ] {
        assert!(reply.raw.contains("timed out"), "{reply:?}");
    }
}

#[test]
fn a_burst_of_log_messages_reaches_the_caller_or_else_the_log() {
    const BURST: usize = 3000;
    let line =
        |at| json!({"jsonrpc": "2.0", "method": LOG, "params": {"level": "info", "data": at}});
    let lines = Vec::from_iter((0..BURST).map(|at| line(at).to_string()));
    let world = passing_through(Fake::tool("work", [Step::Stdout(lines.join("\n"))]));
    let mut mcp = caller(&world, json!({}));
    mcp.log_level("info");
    mcp.call("work", "{}").result();
    let (heard, log) = (mcp.drain(LOG).len(), world.mcpx(["log", "--json"]).stdout());
    assert!(
        heard == BURST || log.contains("faster than its caller read"),
        "{heard}"
    );
}

fn holding() -> Fake {
    Fake::tool("wait", [Step::Hold("never".into())]).with(Item::tool("work"))
}

each_revision!(a_call_that_times_out_is_cancelled, all, |revision| {
    let world = World::with_server(holding().revision(revision));
    world.mcpx(["call", "fake.work"]).assert().success();
    let hasty = world.mcpx(["call", "fake.wait", "--pool-call-timeout", "20ms"]);
    hasty.assert().code(124);
    world.mcpx(["call", "fake.work"]).assert().success();
    let id = &world.fake().received("tools/call")[1].json["id"];
    assert_eq!(
        each(&world.fake().received(CANCELLED), "requestId"),
        json!([id])
    );
});

#[test]
fn a_cancellation_an_interrupt_and_a_timeout_reach_the_instance_of_the_call() {
    let world = passing_through(holding());
    let mut mcp = caller(&world, json!({}));
    mcp.call("work", "{}").result();
    // Another instance, whose equal ids a misdirected cancellation would hit.
    let mut other = caller(&world, json!({"sampling": {}}));
    other.begin(1, "tools/call", json!({"name": "wait"}));
    world.fake().wait_for(2, "tools/call");

    mcp.begin(1, "tools/call", json!({"name": "wait"}));
    world.fake().wait_for(3, "tools/call");

    claim("promise:relay.cancel");
    mcp.cancel(1);
    mcp.call("work", "{}").result();
    assert_eq!(world.fake().received(CANCELLED).len(), 1);
    let interrupted = world.mcpx(["call", "fake.wait"]).spawn();
    world.fake().wait_for(5, "tools/call");
    signal(interrupted.id(), Signal::INT);
    world.fake().wait_for(2, CANCELLED);
    let hasty = world.mcpx(["call", "fake.wait", "--pool-call-timeout", "20ms"]);
    hasty.assert().code(124);

    let cancelled = each(&world.fake().wait_for(3, CANCELLED), "requestId");
    let calls = world.fake().received("tools/call");
    assert_eq!(cancelled, json!([2, 4, 5].map(|at| &calls[at].json["id"])));
    world.fake().release("never");
    assert_eq!(other.response(1).text(), "wait");
    assert_eq!(world.fake().pids().len(), 2);
}

each_revision!(
    a_call_over_http_is_cancelled_in_its_revisions_way,
    [Nov2025, Jul2026],
    |revision| {
        let world = passing_through(holding().revision(revision).over(Transport::Http));
        let mut mcp = caller(&world, json!({}));
        mcp.begin(1, "tools/call", json!({"name": "wait"}));
        world.fake().wait_for(1, "tools/call");
        mcp.cancel(1);
        if revision == Revision::Jul2026 {
            wait_until("a hang-up", || {
                world.fake().events().contains(&Event::HangUp)
            });
            assert!(world.fake().received(CANCELLED).is_empty());
        } else {
            world.fake().wait_for(1, CANCELLED);
        }
    }
);
