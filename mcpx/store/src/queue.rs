//! The bounded queue of log records that wait for the writer thread.

use std::sync::{Arc, Mutex};

use mcpx_wire::Rule;

use crate::record::{Entry, NewRecord};

/// Drops new records once too many wait to be written.
pub(crate) const QUEUE_LIMIT: Rule = Rule("log.queue-limit");

const MAX_QUEUED_BYTES: usize = 4 << 20;

#[derive(Default)]
pub(crate) struct Queue(Mutex<Batch>);

#[derive(Clone, Default)]
pub(crate) struct Batch {
    pub(crate) entries: Vec<Arc<Entry>>,
    pub(crate) bytes: usize,
    /// The number of records that found the queue full.
    lost: usize,
}

impl Batch {
    fn is_empty(&self) -> bool {
        self.entries.is_empty() && self.lost == 0
    }

    /// The warning that stands for the records that were lost.
    pub(crate) fn loss(&self) -> Option<NewRecord> {
        let lost = self.lost;
        let message = || format!("{lost} records were lost while the log could not be written");
        (lost > 0).then(|| NewRecord::warning(None, message()))
    }
}

impl Queue {
    /// Adds an entry, and says whether the queue was empty before.
    pub(crate) fn push(&self, entry: Arc<Entry>) -> bool {
        let mut queued = self.0.lock().unwrap();
        let was_empty = queued.is_empty();
        if QUEUE_LIMIT.refuses(queued.bytes >= MAX_QUEUED_BYTES) {
            queued.lost += 1;
        } else {
            queued.bytes += entry.bytes;
            queued.entries.push(entry);
        }
        was_empty
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.lock().unwrap().is_empty()
    }

    /// A copy of all that is queued. The entries stay until `remove` is called.
    pub(crate) fn batch(&self) -> Option<Batch> {
        let queued = self.0.lock().unwrap();
        (!queued.is_empty()).then(|| queued.clone())
    }

    pub(crate) fn remove(&self, written: &Batch) {
        let mut queued = self.0.lock().unwrap();
        queued.entries.drain(..written.entries.len());
        queued.bytes -= written.bytes;
        queued.lost -= written.lost;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_record_after_4_mib_is_lost_and_counted() {
        let queue = Queue::default();
        let record = NewRecord::warning(None, "x".repeat(1000));
        let entry = Arc::new(Entry::new(record, &Default::default(), String::new));
        let room = (4_usize << 20).div_ceil(entry.bytes);
        for (records, lost) in [(room, 0), (1, 1)] {
            for _ in 0..records {
                queue.push(entry.clone());
            }
            let batch = queue.batch().unwrap();
            assert_eq!((batch.entries.len(), batch.lost), (room, lost));
        }
    }
}
