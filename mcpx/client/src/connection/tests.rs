//! Races on one connection, in paused time. Each test plays the server.

use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use mcpx_config::Settings;
use mcpx_wire::{Frame, Object, Revision, method, to_json};
use serde_json::{Value, json};
use tokio::sync::mpsc::{self, Receiver, UnboundedReceiver};
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep};

use super::{Connection, ConnectionContext, ConnectionEvent, Outgoing, RequestOptions};
use crate::call::Call;
use crate::caller::{Caller, Event};
use crate::error::Error;
use crate::list::List;
use crate::roots::Roots;

const TIMEOUT: Duration = Duration::from_secs(10);

struct Server {
    connection: Arc<Connection>,
    sent: UnboundedReceiver<Outgoing>,
    events: UnboundedReceiver<ConnectionEvent>,
}

struct OpenCall {
    id: Value,
    token: Value,
    events: Receiver<Event>,
    outcome: JoinHandle<Result<Object, Error>>,
}

impl Server {
    fn new() -> Self {
        let (report, events) = mpsc::unbounded_channel();
        let context = ConnectionContext {
            server: "test".to_owned(),
            on_event: Arc::new(move |event| drop(report.send(event))),
            unattributed: mpsc::channel(1).0,
            span: tracing::Span::none(),
            cache: Arc::default(),
            secrets: Default::default(),
            roots: Roots::new(&Caller::new(Settings::default(), None), Arc::default()),
            has_roots: false,
            declared: Object::new(),
        };
        let (connection, sent) = Connection::new(context, false);
        connection.set_negotiated(Revision::V2025_11_25, Object::new());
        Self {
            connection,
            sent,
            events,
        }
    }

    /// Makes a call that has `TIMEOUT`, and returns once the server has it.
    async fn call(&mut self) -> OpenCall {
        let (sender, events) = mpsc::channel(8);
        let mut caller = Caller::new(Settings::default(), None);
        caller.events = Some(sender);
        let call = Call::new(
            &caller,
            &Object::new().with("_meta", &json!({"progressToken": "own"})),
        );
        let connection = self.connection.clone();
        let outcome = tokio::spawn(async move {
            let registered = connection.register(&call);
            let params = Object::new().with("_meta", &json!({"progressToken": registered.token}));
            let options = RequestOptions {
                call: Some(call.clone()),
                ..RequestOptions::default()
            };
            let limit = "10s".parse().unwrap();
            tokio::select! {
                biased;
                outcome = connection.request(&method::TOOLS_CALL, params, options) => outcome,
                () = call.timed_out(limit) => Err(Error::Timeout(limit)),
            }
        });
        let request = self.next().await;
        OpenCall {
            id: request["id"].clone(),
            token: request["params"]["_meta"]["progressToken"].clone(),
            events,
            outcome,
        }
    }

    async fn next(&mut self) -> Value {
        let sent = tokio::time::timeout(TIMEOUT * 100, self.sent.recv()).await;
        sent.unwrap().unwrap().message.to_line().parse().unwrap()
    }

    /// Delivers a message with no turn for any other task.
    fn say(&self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        let frame = Frame::Whole(message.to_string().into());
        self.connection
            .receive([frame], None)
            .now_or_never()
            .unwrap();
    }

    fn answer(&self, id: &Value, text: &str) {
        self.say(json!({"id": id, "result": {"content": [], "text": text}}));
    }

    fn progress(&self, token: &Value, amount: u32) {
        let params = json!({"progressToken": token, "progress": amount});
        self.say(json!({"method": "notifications/progress", "params": params}));
    }
}

async fn text_of(call: OpenCall) -> String {
    call.outcome.await.unwrap().unwrap().text("text").unwrap()
}

#[tokio::test(start_paused = true)]
async fn a_reply_after_a_timeout_reaches_no_later_call() {
    let mut server = Server::new();
    let late = server.call().await;
    assert!(matches!(
        late.outcome.await.unwrap(),
        Err(Error::Timeout(_))
    ));
    assert_eq!(server.next().await["params"], json!({"requestId": late.id}));

    let next = server.call().await;
    server.answer(&late.id, "late");
    server.answer(&next.id, "own");
    assert_eq!(text_of(next).await, "own");
    assert!(
        server.events.try_recv().is_err(),
        "a late reply is no fault"
    );
}

#[tokio::test(start_paused = true)]
async fn a_call_that_is_dropped_just_after_its_reply_is_not_cancelled() {
    let mut server = Server::new();
    let call = server.call().await;
    server.answer(&call.id, "unread");
    call.outcome.abort();
    assert!(call.outcome.await.unwrap_err().is_cancelled());
    assert!(server.sent.try_recv().is_err());
}

#[tokio::test(start_paused = true)]
async fn a_task_that_is_created_after_its_call_was_cancelled_is_cancelled_too() {
    let mut server = Server::new();
    let offered = Object::new().with("tasks", &json!({"cancel": {}}));
    (server.connection, server.sent) = Connection::new(server.connection.context.clone(), false);
    server
        .connection
        .set_negotiated(Revision::V2025_11_25, offered);
    let call = server.call().await;
    call.outcome.abort();
    assert_eq!(server.next().await["method"], "notifications/cancelled");

    server.say(json!({"id": call.id, "result": {"task": {"taskId": "orphan"}}}));
    let request = server.next().await;
    assert_eq!(request["method"], "tasks/cancel");
    assert_eq!(request["params"]["taskId"], "orphan");
}

#[tokio::test(start_paused = true)]
async fn closing_lets_replies_arrive_and_the_end_fails_the_rest() {
    let mut server = Server::new();
    let (answered, open) = (server.call().await, server.call().await);
    server.connection.close();
    server.answer(&answered.id, "in time");
    server.connection.end(Error::stopped());

    assert_eq!(text_of(answered).await, "in time");
    assert!(open.outcome.await.unwrap().unwrap_err().is_stopped());
    let later = server.connection.request(
        &method::TOOLS_LIST,
        Object::new(),
        RequestOptions::default(),
    );
    assert!(later.now_or_never().unwrap().unwrap_err().is_stopped());
    assert!(matches!(
        server.events.try_recv(),
        Ok(ConnectionEvent::Ended(_))
    ));
}

#[tokio::test(start_paused = true)]
async fn progress_that_follows_the_reply_is_dropped() {
    let mut server = Server::new();
    let mut call = server.call().await;
    server.progress(&call.token, 1);
    server.answer(&call.id, "done");
    server.progress(&call.token, 2);

    let Ok(Event::Progress(first)) = call.events.try_recv() else {
        panic!("the first report is missing");
    };
    assert_eq!(first.get("progress"), Some(1));
    assert_eq!(
        first.raw("progressToken").unwrap().get(),
        to_json("own").get()
    );
    assert!(call.events.try_recv().is_err());
}

#[tokio::test(start_paused = true)]
async fn progress_restarts_the_timeout_of_its_own_call_only() {
    let (mut server, began) = (Server::new(), Instant::now());
    let (busy, silent) = (server.call().await, server.call().await);
    sleep(TIMEOUT / 2).await;
    server.progress(&busy.token, 1);

    assert!(silent.outcome.await.unwrap().unwrap_err().is_timeout());
    assert_eq!(began.elapsed(), TIMEOUT);
    assert!(busy.outcome.await.unwrap().unwrap_err().is_timeout());
    assert_eq!(began.elapsed(), TIMEOUT * 3 / 2);
}

#[tokio::test(start_paused = true)]
async fn a_change_that_overtakes_a_fetch_keeps_its_list_out_of_the_cache() {
    let mut server = Server::new();
    let cache = &server.connection.context.cache;
    let fetching = cache.slot(List::Tools);
    server.say(json!({"method": "notifications/tools/list_changed"}));
    assert!(
        fetching
            .set(Arc::new(crate::list::Listed::stored([].into())))
            .is_ok()
    );

    assert!(cache.get(List::Tools).is_none());
    let event = server.events.try_recv();
    assert!(matches!(event, Ok(ConnectionEvent::ListsChanged(lists)) if lists == [List::Tools]));
}
