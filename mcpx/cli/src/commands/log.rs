//! The commands that read and add to the log.

use mcpx_api::{LogQuery, ops};

use super::App;
use crate::error::Result;

impl App {
    pub(super) fn log(&self, server: Option<String>, failed: bool) -> Result {
        let records = self
            .ask::<ops::QueryLog>(&LogQuery {
                server,
                failed,
                limit: None,
            })?
            .records;
        self.format.list(&records, "No records.", |record| {
            let subject: Vec<&str> = record
                .server
                .iter()
                .chain(&record.name)
                .map(String::as_str)
                .collect();
            let outcome = match (record.duration_ms, record.ok) {
                (Some(duration), true) => format!("ok in {duration:.1} ms"),
                (Some(duration), false) => format!("failed in {duration:.1} ms"),
                (None, _) => String::new(),
            };
            let message = record.message.clone().unwrap_or_default();
            [
                record.time.clone(),
                record.kind.clone(),
                subject.join("."),
                outcome,
                message,
            ]
        })
    }
}
