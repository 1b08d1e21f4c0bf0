//! When the gateway comes back to a server over HTTP, and in which order its POSTs get there.

use std::sync::{Arc, Mutex, mpsc};
use std::time::{Duration, Instant};

use mcpx_harness::{Mcp, Value, World, claim, json, wait_until};

use super::CANCELLED;
use crate::client::stub::{answer, events, mcp_stub, status};

/// Each request's MCP method or HTTP verb, its id, and when it came.
type Arrivals = Vec<(String, Value, Instant)>;

struct Far {
    world: World,
    arrivals: Arc<Mutex<Arrivals>>,
}

impl Far {
    fn new(special: impl Fn(&str, usize, &Value) -> Option<String> + Send + 'static) -> Self {
        let arrivals = Arc::<Mutex<Arrivals>>::default();
        let noted = arrivals.clone();
        let stub = mcp_stub(move |method, count, body| {
            let arrival = (method.to_owned(), body["id"].clone(), Instant::now());
            noted.lock().unwrap().push(arrival);
            special(method, count, body)
        });
        let world = World::new();
        world
            .set("mcpServers.far.url", stub.url)
            .set("mcp.passthrough", "far");
        Self { world, arrivals }
    }

    /// A server that holds the first request of this method until told, and then redirects it.
    fn delaying(slow: &'static str) -> (Self, mpsc::Sender<()>) {
        let (release, released) = mpsc::channel();
        let far = Self::new(move |method, count, body| match count {
            1 if method == slow => {
                let _ = released.recv();
                Some("307 Moved\r\nlocation: /later\r\n\r\n".to_owned())
            }
            _ if method == "resources/unsubscribe" => Some(answer(body, json!({}))),
            _ => None,
        });
        (far, release)
    }

    /// Waits for at least this many.
    fn seen(&self, count: usize, method: &str) -> Vec<(Value, Instant)> {
        let mut seen = Vec::new();
        wait_until(method, || {
            let arrivals = self.arrivals.lock().unwrap();
            let own = arrivals.iter().filter(|it| it.0 == method);
            seen = Vec::from_iter(own.map(|(_, id, when)| (id.clone(), *when)));
            seen.len() >= count
        });
        seen
    }
}

#[track_caller]
fn work(mcp: &mut Mcp) {
    assert_eq!(mcp.call("work", "{}").text(), "done");
}

#[test]
fn an_answer_is_asked_for_again_no_sooner_than_the_server_said() {
    let call = Mutex::new(Value::Null);
    let far = Far::new(move |method, count, body| match (method, count) {
        ("tools/call", _) => {
            *call.lock().unwrap() = body["id"].clone();
            // Longer than the pause that the gateway would choose.
            Some(events("id: 1\nretry: 1100\ndata:\n\n"))
        }
        ("GET", 2) => {
            let result = json!({"content": [{"type": "text", "text": "done"}]});
            let late = json!({"jsonrpc": "2.0", "id": *call.lock().unwrap(), "result": result});
            Some(events(&format!("data: {late}\n\n")))
        }
        _ => None,
    });
    let mut mcp = far.world.mcp();
    far.seen(1, "GET");
    claim("requirement:client.http.retry-respected");
    work(&mut mcp);

    let pause = far.seen(2, "GET")[1].1 - far.seen(1, "tools/call")[0].1;
    assert!(pause >= Duration::from_millis(1100), "{pause:?}");
}

#[test]
fn the_retry_time_of_a_stream_holds_after_a_failed_attempt_too() {
    let far = Far::new(|method, count, _| match (method, count) {
        ("GET", 1) => Some(events("retry: 400\n\n")),
        ("GET", 2) => Some(status(503)),
        _ => None,
    });
    work(&mut far.world.mcp());
    for pair in far.seen(3, "GET").windows(2) {
        assert!(pair[1].1 - pair[0].1 >= Duration::from_millis(400));
    }
}

#[test]
fn a_404_to_a_resumption_ends_the_session() {
    let far = Far::new(|method, count, _| match (method, count) {
        ("tools/call", 1) => Some(events("id: 1\nretry: 1\ndata:\n\n")),
        ("GET", _) => Some(status(404)),
        _ => None,
    });
    let mut mcp = far.world.mcp();
    assert!(mcp.call("work", "{}").raw.contains("404"));
    work(&mut mcp);
    assert_eq!(far.seen(1, "initialize").len(), 2);
}

#[test]
fn a_cancellation_does_not_overtake_its_request() {
    let (far, release) = Far::delaying("tools/call");
    let mut mcp = far.world.mcp();
    mcp.begin(1, "tools/call", json!({"name": "work"}));
    let (id, _) = far.seen(1, "tools/call").remove(0);
    mcp.cancel(1);
    far.world.mcpx(["status"]).stdout();
    drop(release);

    let (_, cancelled) = far.seen(1, CANCELLED).remove(0);
    work(&mut mcp);
    let calls = far.seen(2, "tools/call");
    assert!(calls.iter().all(|it| it.0 != id || it.1 < cancelled));
}

#[test]
fn a_subscription_does_not_overtake_the_end_of_the_one_before() {
    let (far, release) = Far::delaying("resources/unsubscribe");
    let mut mcp = far.world.mcp();
    let note = json!({"uri": "note://a"});
    mcp.request("resources/subscribe", &note).result();
    mcp.request("resources/unsubscribe", &note).result();
    far.seen(1, "resources/unsubscribe");
    mcp.begin(1, "resources/subscribe", &note);
    far.world.mcpx(["status"]).stdout();
    drop(release);

    mcp.response(1).result();
    work(&mut mcp);
    let (_, renewed) = far.seen(2, "resources/subscribe").remove(1);
    assert!(
        far.seen(1, "resources/unsubscribe")
            .iter()
            .all(|it| it.1 < renewed)
    );
}
