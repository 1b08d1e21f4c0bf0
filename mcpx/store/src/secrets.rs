//! The secrets that are masked in the log and in the history of tools.

use std::collections::{HashMap, VecDeque};

use crate::mask::Mask;

const MAX_ARGUMENTS: usize = 64;

#[derive(Default)]
pub(crate) struct Secrets {
    /// Every server's secrets, for the log.
    pub(crate) all: Mask,
    /// Each server's secrets, for its history. So a new one changes no other server's tools.
    pub(crate) by_server: HashMap<String, Mask>,
    /// The names and values of secret arguments that failed calls quoted, the oldest first.
    arguments: VecDeque<(String, String)>,
}

impl Secrets {
    pub(crate) fn add_argument(&mut self, name: &str, value: String) {
        self.arguments.retain(|(_, known)| *known != value);
        self.arguments.push_back((name.to_owned(), value));
        if self.arguments.len() > MAX_ARGUMENTS {
            self.arguments.pop_front();
        }
    }

    /// The start of a text, with every secret masked.
    pub(crate) fn for_log(&self, text: &str, max_bytes: usize) -> String {
        let is_quoted = |(_, value): &&(String, String)| text.contains(value);
        let quoted: Vec<_> = self.arguments.iter().filter(is_quoted).cloned().collect();
        if quoted.is_empty() {
            return self.all.for_log(text, max_bytes);
        }
        // One mask and one pass, so that no replacement breaks up another secret.
        let mut mask = self.all.clone();
        mask.add(&Mask::of(quoted.clone()));
        mask.add(&Mask::of_words(quoted));
        mask.for_log(text, max_bytes)
    }
}
