//! The bounded queue of log records that wait for the writer thread.

use std::sync::Arc;

use mcpx_wire::{Rule, rule};

use crate::record::{Entry, NewRecord};

/// Drops new records once too many wait to be written.
pub(crate) const QUEUE_LIMIT: Rule = rule!("log.queue-limit");

const MAX_QUEUED_BYTES: usize = 4 << 20;

#[derive(Clone, Default)]
pub(crate) struct Queue {
    pub(crate) entries: Vec<Arc<Entry>>,
    pub(crate) bytes: usize,
    /// The number of records that found the queue full.
    lost: usize,
}

impl Queue {
    pub(crate) fn is_empty(&self) -> bool {
        self.entries.is_empty() && self.lost == 0
    }

    /// The warning that stands for the records that were lost.
    pub(crate) fn loss(&self) -> Option<NewRecord> {
        let lost = self.lost;
        let message = || format!("{lost} records were lost while the log could not be written");
        (lost > 0).then(|| NewRecord::warning(None, message()))
    }

    /// Adds an entry, and says whether the queue was empty before.
    pub(crate) fn push(&mut self, entry: Arc<Entry>) -> bool {
        let was_empty = self.is_empty();
        if QUEUE_LIMIT.refuses(self.bytes >= MAX_QUEUED_BYTES) {
            self.lost += 1;
        } else {
            self.bytes += entry.bytes;
            self.entries.push(entry);
        }
        was_empty
    }

    /// Takes out all that an earlier copy of the queue held.
    pub(crate) fn remove(&mut self, written: &Self) {
        self.entries.drain(..written.entries.len());
        self.bytes -= written.bytes;
        self.lost -= written.lost;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_record_after_4_mib_is_lost_and_counted() {
        let mut queue = Queue::default();
        let record = NewRecord::warning(None, "x".repeat(1000));
        let entry = Arc::new(Entry::new(record, &Default::default(), String::new));
        let room = (4_usize << 20).div_ceil(entry.bytes);
        for (records, lost) in [(room, 0), (1, 1)] {
            for _ in 0..records {
                queue.push(entry.clone());
            }
            assert_eq!((queue.entries.len(), queue.lost), (room, lost));
        }
    }
}
