//! Which of one server's tools hold which words.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, Weak};

use mcpx_script::words::{forms, words};
use mcpx_upstream::Item;
use mcpx_wire::Object;
use memchr::memmem;

use super::vocabulary::is_deprecated;

const NAME: f32 = 4.0;
const TITLE: f32 = 2.5;
const DESCRIPTION: f32 = 1.5;
const PARAMETER: f32 = 0.6;
/// A word says half as much of a description with this many words more.
const LONG_DESCRIPTION: f32 = 80.0;

const WHOLE: f32 = 1.0;
const SYNONYM: f32 = 0.7;
const PREFIX: f32 = 0.5;
const MISSPELLED: f32 = 0.4;
const INSIDE: f32 = 0.25;
const MIN_MISSPELLED: usize = 5;

pub(super) struct Index {
    /// Each term between line feeds, so that one scan finds whole words, prefixes and parts.
    vocabulary: String,
    /// Where each term starts in `vocabulary`, with the tools that hold it.
    terms: Vec<(usize, Vec<Posting>)>,
    /// Whether each tool is deprecated.
    pub(super) deprecated: Vec<bool>,
}

/// A tool's place in its list, and how well it matches a term.
type Posting = (usize, Hit);

/// How well one tool matches one word.
#[derive(Clone, Copy, Default)]
pub(super) struct Hit {
    pub(super) weight: f32,
    /// How much of the tool's name the word is.
    pub(super) share_of_name: f32,
    /// How near the tool comes to having the word itself, up to 1.
    pub(super) quality: f32,
}

impl Index {
    fn of(tools: &[Item]) -> Self {
        let mut postings: BTreeMap<String, Vec<Posting>> = BTreeMap::new();
        for (tool, item) in tools.iter().enumerate() {
            for (term, hit) in terms_of(item) {
                postings.entry(term).or_default().push((tool, hit));
            }
        }
        let (mut vocabulary, mut terms) = ("\n".to_owned(), Vec::new());
        for (term, postings) in postings {
            terms.push((vocabulary.len(), postings));
            vocabulary.extend([&term, "\n"]);
        }
        Self {
            vocabulary,
            terms,
            deprecated: tools.iter().map(is_deprecated).collect(),
        }
    }

    /// Raises each tool's hit to how well it matches `word`, which with `inside` may be any part of
    /// a term.
    pub(super) fn find(&self, word: &str, inside: bool, hits: &mut [Hit]) {
        let text = self.vocabulary.as_bytes();
        for at in memmem::find_iter(text, word) {
            let quality = match (text[at - 1], text[at + word.len()]) {
                (b'\n', b'\n') => WHOLE,
                (b'\n', _) => PREFIX,
                _ if inside => INSIDE,
                _ => continue,
            };
            self.credit(at, quality, hits);
        }
    }

    /// As `find`, for a whole term that stands in for a word of the query.
    pub(super) fn find_synonym(&self, stem: &str, hits: &mut [Hit]) {
        let term_at = |start: usize| self.vocabulary[start..].lines().next();
        let order = |(start, _): &(usize, _)| term_at(*start).cmp(&Some(stem));
        if let Ok(term) = self.terms.binary_search_by(order) {
            self.credit(self.terms[term].0, SYNONYM, hits);
        }
    }

    /// As `find`, for terms that one slip after the first letter turns into `word`.
    pub(super) fn find_misspelled(&self, word: &str, hits: &mut [Hit]) {
        if word.len() < MIN_MISSPELLED || !word.bytes().all(|byte| byte.is_ascii_alphabetic()) {
            return;
        }
        let start = [b'\n', word.as_bytes()[0]];
        for at in memmem::find_iter(self.vocabulary.as_bytes(), &start) {
            let term = self.vocabulary[at + 1..].lines().next().unwrap_or_default();
            if term.len().abs_diff(word.len()) <= 1 && strsim::osa_distance(term, word) <= 1 {
                self.credit(at + 1, MISSPELLED, hits);
            }
        }
    }

    fn credit(&self, at: usize, quality: f32, hits: &mut [Hit]) {
        let term = self.terms.partition_point(|(start, _)| *start <= at) - 1;
        for (tool, posting) in &self.terms[term].1 {
            let hit = &mut hits[*tool];
            hit.weight = hit.weight.max(posting.weight * quality);
            hit.share_of_name = hit.share_of_name.max(posting.share_of_name * quality);
            hit.quality = hit.quality.max(quality);
        }
    }
}

/// A tool's terms. Each counts once for each field, so repeating it gains a server nothing.
fn terms_of(tool: &Item) -> BTreeMap<String, Hit> {
    let schema: Object = tool.definition.get("inputSchema").unwrap_or_default();
    let parameters: Object = schema.get("properties").unwrap_or_default();
    let title = tool.definition.text("title").unwrap_or_default();
    let (name, description) = (words(&tool.key), words(&tool.description));
    let brevity = 1.0 / (1.0 + description.len() as f32 / LONG_DESCRIPTION);
    let share_of_name = 1.0 / name.len() as f32;
    // `event_id` does not make `delete_event` more about events than `create_event` is.
    let parameters = parameters.keys().flat_map(|key| words(key));
    let parameters = parameters.filter(|word| !name.contains(word)).collect();
    let fields = [
        (name, NAME, share_of_name),
        (words(&title), TITLE, 0.0),
        (description, DESCRIPTION * brevity, 0.0),
        (parameters, PARAMETER, 0.0),
        // `github` is to find `GitHub`, which is two words.
        (unsplit(&tool.key), NAME / 4.0, 0.0),
        (unsplit(&tool.description), DESCRIPTION * brevity, 0.0),
    ];
    let mut terms: BTreeMap<String, Hit> = BTreeMap::new();
    for (words, weight, share_of_name) in fields {
        let mut found: Vec<_> = words.iter().flat_map(|word| forms(word)).collect();
        found.sort_unstable();
        found.dedup();
        for term in found {
            let hit = terms.entry(term).or_default();
            hit.weight += weight;
            hit.share_of_name += share_of_name;
        }
    }
    terms
}

/// The words in mixed case, each as one.
fn unsplit(text: &str) -> Vec<String> {
    let runs = text.split(|character: char| !character.is_alphanumeric());
    let mixed = runs.filter(|run| words(run).len() > 1);
    mixed.map(str::to_lowercase).collect()
}

/// The index of each list, for as long as that list lives.
#[derive(Default)]
pub(crate) struct Indexes(Mutex<Vec<Indexed>>);

type Indexed = (Weak<[Item]>, Arc<Index>);

impl Indexes {
    pub(super) fn of(&self, tools: &Arc<[Item]>) -> Arc<Index> {
        let (list, mut all) = (Arc::downgrade(tools), self.0.lock().unwrap());
        if let Some((_, index)) = all.iter().find(|(other, _)| other.ptr_eq(&list)) {
            return index.clone();
        }
        let index = Arc::new(Index::of(tools));
        all.retain(|(list, _)| list.strong_count() > 0);
        all.push((list, index.clone()));
        index
    }
}
