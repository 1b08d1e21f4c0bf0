//! The `Mcp` client's flows that differ between 2026-07-28 and the earlier revisions.

use std::fmt::Display;

use serde_json::{Value, json};

use super::envelope::{self, Members};
use super::mcp::Mcp;
use super::message::Message;
use super::transport::Transport;
use crate::json::raw;

/// The limit on rounds of `input_required`, which stops an endless loop.
const MAX_ROUNDS: usize = 32;

impl Mcp {
    /// Asks for log messages of this level and above.
    #[track_caller]
    pub fn log_level(&mut self, level: &str) {
        match &mut self.envelope {
            Some(envelope) => envelope.set("logLevel", &json!(level)),
            None => {
                self.request("logging/setLevel", json!({"level": level}))
                    .result();
            }
        }
    }

    /// Cancels a request: by hanging up on HTTP at 2026-07-28, and otherwise by a notification.
    #[track_caller]
    pub fn cancel(&mut self, id: impl Into<Value>) {
        let id = id.into();
        match &mut self.transport {
            Transport::Http(http) if self.envelope.is_some() && !http.is_sse => {
                http.hang_up(&id.to_string())
            }
            _ => self.notify("notifications/cancelled", json!({"requestId": id})),
        }
    }

    /// Subscribes to changes of the lists and of these resources, and waits until that is active.
    /// At 2026-07-28 the request's id is `"watch"`.
    #[track_caller]
    pub fn watch<'a>(&mut self, uris: impl IntoIterator<Item = &'a str>) {
        let uris: Vec<_> = uris.into_iter().collect();
        if self.envelope.is_none() {
            self.listen();
            for uri in uris {
                self.request("resources/subscribe", json!({"uri": uri}))
                    .result();
            }
            return;
        }
        let filter = json!({
            "toolsListChanged": true,
            "promptsListChanged": true,
            "resourcesListChanged": true,
            "resourceSubscriptions": uris,
        });
        let params = json!({"notifications": filter});
        self.begin("watch", "subscriptions/listen", params);
        let first = self.take(|message| {
            message.json["method"] == "notifications/subscriptions/acknowledged"
                || message.json["id"] == "watch"
        });
        assert!(!first.is_response(), "the subscription ended: {first:?}");
    }

    /// Sends a request, and returns its final response. `answer` gets the `method` and `params` of
    /// each question on the way, whether it comes as a request or as `input_required`.
    #[track_caller]
    pub fn request_answering(
        &mut self,
        method: &str,
        params: impl Display,
        mut answer: impl FnMut(&Value) -> Value,
    ) -> Message {
        let original: Members = serde_json::from_str(&params.to_string()).expect("an object");
        let mut params = original.clone();
        for _ in 0..MAX_ROUNDS {
            let id = self.begin_next(method, envelope::text(&params));
            let response = self.answer_until(&id, &mut answer);
            let result = &response.json["result"];
            if result["resultType"] != "input_required" {
                return response;
            }
            assert!(self.envelope.is_some(), "a legacy client got {response:?}");
            params = original.clone();
            if let Some(questions) = result["inputRequests"].as_object() {
                let answers = questions
                    .iter()
                    .map(|(key, question)| (key, answer(question)));
                params.insert("inputResponses".to_owned(), raw(answers.collect::<Value>()));
            }
            if let Some(state) = result.get("requestState") {
                params.insert("requestState".to_owned(), raw(state));
            }
        }
        panic!("{method} still needs input after {MAX_ROUNDS} rounds");
    }

    #[track_caller]
    fn answer_until(&mut self, id: &Value, answer: &mut impl FnMut(&Value) -> Value) -> Message {
        loop {
            let message = self.take(|message| match message.json.get("id") {
                Some(own) => !message.is_response() || own == id || own.is_null(),
                None => message.is_response(),
            });
            if message.is_response() {
                return message;
            }
            assert!(
                self.envelope.is_none(),
                "a modern client was sent {message:?}"
            );
            self.answer(&message, answer(&message.json));
        }
    }
}
