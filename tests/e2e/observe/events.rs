use std::io::{BufRead, BufReader, Lines};

use mcpx_harness::{Body, Fake, Http, Item, Step, Value, World, json};

use super::call_nobody;

/// Unlike the harness's reader, it keeps each event's id.
struct Stream {
    lines: Lines<BufReader<Body>>,
    id: String,
}

impl Stream {
    #[track_caller]
    fn open(http: &Http) -> Self {
        let response = http.get("/v1/events").assert_status(200);
        assert_eq!(response.header("content-type"), Some("text/event-stream"));
        let mut stream = Self {
            lines: BufReader::new(response.body).lines(),
            id: String::new(),
        };
        stream.id = stream.field("id");
        stream
    }

    #[track_caller]
    fn after(http: &Http, id: &str) -> Self {
        Self::open(&http.header("Last-Event-ID", id))
    }

    #[track_caller]
    fn field(&mut self, name: &str) -> String {
        let start = format!("{name}: ");
        let found =
            (self.lines).find_map(|line| Some(line.unwrap().strip_prefix(&start)?.to_owned()));
        found.expect("the stream goes on")
    }

    #[track_caller]
    fn next(&mut self) -> Value {
        self.id = self.field("id");
        let name = self.field("event");
        let data: Value = serde_json::from_str(&self.field("data")).unwrap();
        assert_eq!(data["type"], name);
        data
    }

    #[track_caller]
    fn next_of(&mut self, kind: &str) -> Value {
        loop {
            let event = self.next();
            if event["type"] == kind {
                return event;
            }
        }
    }
}

#[test]
fn events_tell_of_servers_calls_lists_and_reloads() {
    let fake = Fake::tool("grow", [Step::Show("late".into())]).with(Item::tool("late").hidden());
    let world = World::with_server(fake);
    let [mut calls, mut lists, mut tools] = [(); 3].map(|()| Stream::open(&world.http()));

    world.mcpx(["call", "fake.grow", "--session", "s"]).stdout();
    assert_eq!(calls.next_of("server")["name"], "start");
    let call = calls.next_of("call");
    assert_eq!(
        [&call["server"], &call["name"], &call["session"]],
        ["fake", "grow", "s"]
    );
    assert_eq!(lists.next_of("list")["list"], "tools");
    assert_eq!(tools.next_of("tool")["change"], "added");

    world.add_server("more", Fake::new());
    world.mcpx(["status"]).stdout();
    assert_eq!(calls.next_of("config")["added"], json!(["more"]));
}

#[test]
fn events_tell_of_questions_and_tasks() {
    let world = World::with_server(Fake::tool("greet", [Step::ask_name()]));
    let http = world.http();
    let (mut questions, mut tasks) = (Stream::open(&http), Stream::open(&http));

    let task = http
        .post("/v1/tasks", json!({"server": "fake", "tool": "greet"}))
        .ok();
    let asked = questions.next_of("question");
    assert_eq!(asked["status"], "open");
    let route = format!("/v1/elicit/{}/accept", asked["id"].as_str().unwrap());
    http.post(&route, json!({"content": {"name": "Ada"}})).ok();

    assert_eq!(questions.next_of("question")["status"], "answered");
    assert_eq!(tasks.next_of("task")["id"], task["id"]);
    assert_eq!(tasks.next_of("task")["status"], "completed");
}

#[test]
fn a_reader_resumes_where_it_was_cut_off_and_is_told_of_a_new_daemon() {
    let world = World::new();
    let http = world.http();
    let mut stream = Stream::open(&http);
    for tool in ["first", "second"] {
        call_nobody(&http, tool);
    }
    assert_eq!(stream.next()["name"], "first");
    let id = stream.id;
    drop(stream.lines);

    assert_eq!(Stream::after(&http, &id).next()["name"], "second");
    http.header("Last-Event-ID", "soon")
        .get("/v1/events")
        .assert_status(400);

    world.mcpx(["stop"]).stdout();
    let http = world.http();
    call_nobody(&http, "third");
    let mut stream = Stream::after(&http, &id);
    assert_eq!(stream.next()["type"], "gap");
    assert_eq!(stream.next()["name"], "third");
}

#[test]
fn a_reader_that_stops_holds_up_no_call_and_learns_that_it_missed_some() {
    let world = World::new();
    let http = world.http();
    let stalled = Stream::open(&http);
    // Far more than the stalled reader's socket takes.
    for number in 0..1030 {
        call_nobody(&http, &format!("{number:01000}"));
    }
    assert_eq!(Stream::after(&http, &stalled.id).next()["type"], "gap");
}
