//! Reads a server's stderr. Its lines go to the log, and a failure quotes its start and its end.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use mcpx_secrets::{KeyMask, Secrets};
use tokio::io::AsyncReadExt;
use tokio::process::ChildStderr;
use tokio::time::Instant;

use crate::fairness::yield_if_burst;

const READ_BYTES: usize = 64 << 10;
const HEAD_BYTES: usize = 1 << 10;
const TAIL_BYTES: usize = 2 << 10;
/// How much of the start, and of one line, is masked. It is more than is shown, so that a secret
/// which lies across the cut is still known.
const MASKED_BYTES: usize = 16 << 10;
/// The limit on what is logged. A server that chatters without end must not hold up the daemon.
const MAX_BYTES_A_MINUTE: usize = 256 << 10;
/// The least that a line counts for, since its record has a size of its own.
const MIN_LINE_BYTES: usize = 128;
const OVER_THE_LIMIT: &str = "[mcpx leaves out the rest of this minute's lines]";

/// The start and the end of what a server has written to stderr.
#[derive(Clone)]
pub(crate) struct Stderr {
    kept: Arc<Mutex<Kept>>,
    secrets: Secrets,
}

#[derive(Default)]
struct Kept {
    head: Vec<u8>,
    tail: VecDeque<u8>,
}

impl Stderr {
    pub(crate) fn new(secrets: Secrets) -> Self {
        let kept = Arc::default();
        Self { kept, secrets }
    }

    /// Reads until the pipe closes, and gives `log` each masked line.
    pub(crate) async fn drain(self, mut pipe: ChildStderr, log: impl Fn(String)) {
        let (mut buffer, mut lines) = (vec![0; READ_BYTES], LineLimiter::default());
        let mut keys = KeyMask::default();
        let mut log = |line: &str| log(self.secrets.mask_output(line, &mut keys));
        while let Ok(count @ 1..) = pipe.read(&mut buffer).await {
            let piece = &buffer[..count];
            self.kept.lock().unwrap().push(piece);
            lines.push(piece).iter().for_each(|line| log(line));
            yield_if_burst(piece).await;
        }
        lines.push(b"\n").iter().for_each(|line| log(line));
    }

    /// The cause of a failure, followed by the last that the server wrote.
    pub(crate) fn after(&self, cause: &str) -> String {
        let tail = self.mask(self.kept.lock().unwrap().tail.make_contiguous());
        match tail.trim() {
            "" => cause.to_owned(),
            tail => format!("{cause}; its stderr ends with:\n{tail}"),
        }
    }

    /// As `after`, with the first that it wrote too. Node prints an error before its stack, and
    /// Python after it.
    pub(crate) fn after_start(&self, cause: &str) -> String {
        let mut kept = self.kept.lock().unwrap();
        let head = self.mask(&kept.head);
        if kept.head.len() <= HEAD_BYTES + TAIL_BYTES {
            return match head.trim() {
                "" => cause.to_owned(),
                whole => format!("{cause}; its stderr ends with:\n{whole}"),
            };
        }
        let head = head[..head.floor_char_boundary(HEAD_BYTES)].trim();
        let tail = self.mask(kept.tail.make_contiguous());
        let tail = tail.trim();
        format!("{cause}; its stderr begins with:\n{head}\n[…] and ends with:\n{tail}")
    }

    fn mask(&self, bytes: &[u8]) -> String {
        self.secrets.mask_excerpt(&String::from_utf8_lossy(bytes))
    }
}

impl Kept {
    fn push(&mut self, piece: &[u8]) {
        append_what_fits(&mut self.head, piece);
        let last = &piece[piece.len().saturating_sub(TAIL_BYTES)..];
        self.tail.extend(last);
        let excess = self.tail.len().saturating_sub(TAIL_BYTES);
        self.tail.drain(..excess);
    }
}

fn append_what_fits(bytes: &mut Vec<u8>, more: &[u8]) {
    bytes.extend(more.iter().take(MASKED_BYTES - bytes.len()));
}

/// Splits a stream into lines, and drops those that are blank or over the limit.
#[derive(Default)]
struct LineLimiter {
    unfinished: Vec<u8>,
    /// Since when bytes have been counted, and how many.
    spent: Option<(Instant, usize)>,
}

impl LineLimiter {
    fn push(&mut self, piece: &[u8]) -> Vec<String> {
        let spent = &mut self.spent;
        spent.take_if(|(since, _)| since.elapsed() > Duration::from_secs(60));
        let (_, spent) = spent.get_or_insert((Instant::now(), 0));
        let mut lines = Vec::new();
        for part in piece.split_inclusive(|byte| *byte == b'\n') {
            append_what_fits(&mut self.unfinished, part);
            if !part.ends_with(b"\n") {
                break;
            }
            let line = self.unfinished.trim_ascii_end();
            if !line.is_empty() && *spent <= MAX_BYTES_A_MINUTE {
                *spent += line.len().max(MIN_LINE_BYTES);
                lines.push(match *spent <= MAX_BYTES_A_MINUTE {
                    true => String::from_utf8_lossy(line).into_owned(),
                    false => OVER_THE_LIMIT.to_owned(),
                });
            }
            self.unfinished.clear();
        }
        lines
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_are_the_same_wherever_the_stream_is_cut() {
        mcpx_fuzz::text(&["one\r\n\n  two é\nthree"], |text| {
            let bytes = text.as_bytes();
            let mut limiter = LineLimiter::default();
            let pieces = bytes.chunks(3).flat_map(|piece| limiter.push(piece));
            let lines: Vec<_> = pieces.collect();
            assert_eq!(lines, LineLimiter::default().push(bytes));
        });
    }

    #[tokio::test(start_paused = true)]
    async fn lines_over_the_limit_are_dropped_until_the_next_minute() {
        let mut limiter = LineLimiter::default();
        let lines = limiter.push("x\n".repeat(3000).as_bytes());
        assert_eq!((lines.len(), &*lines[2048]), (2049, OVER_THE_LIMIT));
        assert!(limiter.push(b"dropped\n").is_empty());
        tokio::time::advance(Duration::from_secs(61)).await;
        assert_eq!(limiter.push(b"kept\n"), ["kept"]);
    }
}
