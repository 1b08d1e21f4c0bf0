//! Logs each instance's start and its end.

use std::sync::Mutex;

use mcpx_store::{NewRecord, Span};

use crate::Error;
use crate::connection::Surroundings;
use crate::handshake::Greeted;

/// Empty until the handshake has succeeded, so that a probe which kills a server is no crash.
#[derive(Default)]
pub(crate) struct Life(Mutex<Option<Span>>);

impl Life {
    pub(crate) fn end(&self, error: &Error) {
        if let Some(life) = self.0.lock().unwrap().take() {
            life.end(match error {
                Error::Gone(cause) if cause == "it was stopped" => None,
                Error::Gone(cause) => Some(cause.clone()),
                other => Some(format!("it {other}")),
            });
        }
    }
}

pub(crate) async fn logging_start(
    around: &Surroundings,
    handshake: impl Future<Output = Result<Greeted, Error>>,
) -> Result<Greeted, Error> {
    let record = |name: &str| NewRecord {
        kind: "server",
        server: Some(around.server.clone()),
        name: Some(name.to_owned()),
        ..NewRecord::default()
    };
    let start = around.pools.store.span(NewRecord {
        failure: Some("its start was given up".to_owned()),
        ..record("start")
    });
    let greeted = handshake.await;
    if let Ok(Greeted { connection, .. }) = &greeted {
        let life = around.pools.store.span(NewRecord {
            parent: Some(start.trace().to_owned()),
            ..record("end")
        });
        *connection.life.0.lock().unwrap() = Some(life);
    }
    start.end(greeted.as_ref().err().map(|error| format!("it {error}")));
    greeted
}
