//! Ranks tools by how well they match some words.

mod index;
mod vocabulary;

use std::cmp::Reverse;
use std::sync::Arc;

use mcpx_script::words::{forms, words};
use mcpx_upstream::Item;

pub(crate) use self::index::Indexes;
use self::index::{Hit, Index};
pub(crate) use self::vocabulary::is_deprecated;
use self::vocabulary::{is_filler, synonyms};

const MAX_HINTS: usize = 8;
/// The most words of a query that count, since each costs a pass over all tools.
const MAX_WORDS: usize = 32;
/// The shortest word to look for inside others, except as a last resort.
const MIN_PART: usize = 3;
const NAMESPACE: f32 = 2.5;
/// The bonus for a tool whose whole name the query holds.
const WHOLE_NAME: f32 = 12.0;
/// What is left of the score of a deprecated tool.
const DEPRECATED: f32 = 0.4;

pub(crate) struct Query<'a> {
    text: &'a str,
    words: Vec<String>,
}

/// One server's namespace and tools.
type ServerTools<'a> = (&'a str, &'a Arc<[Item]>);

#[derive(Clone, Copy, Default)]
struct Tally {
    score: f32,
    /// How many of the query's words the tool has, each counted by its quality.
    words: f32,
    share_of_name: f32,
}

impl<'a> Query<'a> {
    /// `None` if the text has no word in it.
    pub(crate) fn new(text: &'a str) -> Option<Self> {
        let mut words = words(text);
        if !words.iter().all(|word| is_filler(word)) {
            words.retain(|word| !is_filler(word));
        }
        words.truncate(MAX_WORDS);
        let text = text.trim();
        (!words.is_empty()).then_some(Self { text, words })
    }

    /// The best tools first, each with its namespace. Equals keep the order of their lists.
    pub(crate) fn best<'s>(
        &self,
        servers: &[ServerTools<'s>],
        indexes: &Indexes,
        limit: usize,
    ) -> Vec<(&'s str, &'s Item)> {
        let indexed: Vec<_> = servers.iter().map(|(_, tools)| indexes.of(tools)).collect();
        let total = servers.iter().map(|(_, tools)| tools.len()).sum();
        let mut tallies = vec![Tally::default(); total];
        for word in &self.words {
            let hits = hits_of(word, servers, &indexed);
            let holders = hits.iter().filter(|hit| hit.weight > 0.0).count();
            // A word that few tools hold says more.
            let rarity = (1.0 + total as f32 / holders.max(1) as f32).ln();
            for (tally, hit) in tallies.iter_mut().zip(hits) {
                tally.score += hit.weight * rarity;
                tally.words += hit.quality;
                tally.share_of_name += hit.share_of_name;
            }
        }
        let tools = servers
            .iter()
            .flat_map(|&(namespace, tools)| tools.iter().map(move |tool| (namespace, tool)));
        let deprecated = indexed.iter().flat_map(|index| &index.deprecated);
        let found = tools.zip(deprecated).zip(tallies);
        let found = found.filter(|(_, tally)| tally.words > 0.0);
        let mut ranked = Vec::new();
        for (place, (((namespace, tool), &is_deprecated), tally)) in found.enumerate() {
            let score = tally.score + WHOLE_NAME * tally.share_of_name.min(1.0);
            let score = score * if is_deprecated { DEPRECATED } else { 1.0 };
            // The bits of positive floats sort as the floats do.
            let score = (score * tally.words).to_bits();
            let rank = Reverse((self.names(namespace, &tool.key), score));
            ranked.push(((rank, place), (namespace, tool)));
        }
        if limit < ranked.len() {
            ranked.select_nth_unstable_by_key(limit, |(order, _)| *order);
            ranked.truncate(limit);
        }
        ranked.sort_unstable_by_key(|(order, _)| *order);
        ranked.into_iter().map(|(_, found)| found).collect()
    }

    /// Whether the query is just this tool's name, with or without its namespace.
    fn names(&self, namespace: &str, tool: &str) -> bool {
        self.text == tool || self.text.split_once('.') == Some((namespace, tool))
    }
}

/// A word's hit for each tool of each server, in order.
fn hits_of(word: &str, servers: &[ServerTools<'_>], indexes: &[Arc<Index>]) -> Vec<Hit> {
    let each_server = |look: &dyn Fn(&str, &Index, &mut [Hit])| {
        let mut hits = Vec::new();
        for ((namespace, tools), index) in servers.iter().zip(indexes) {
            let start = hits.len();
            hits.resize(start + tools.len(), Hit::default());
            look(namespace, index, &mut hits[start..]);
        }
        hits
    };
    let (forms, synonyms) = (forms(word), Vec::from_iter(synonyms(word)));
    let look_inside_from = |length: usize| {
        each_server(&|namespace, index, hits| {
            let namespace = namespace.to_ascii_lowercase();
            let mut is_named = false;
            for form in &forms {
                let inside = form.len() >= length;
                index.find(form, inside, hits);
                is_named |= (inside && namespace.contains(form))
                    || namespace.split('_').any(|part| part == form);
            }
            if is_named {
                for hit in hits.iter_mut() {
                    hit.weight += NAMESPACE;
                    hit.quality = 1.0;
                }
            }
            for synonym in &synonyms {
                index.find_synonym(synonym, hits);
            }
        })
    };
    let hits = look_inside_from(MIN_PART);
    if hits.iter().any(|hit| hit.weight > 0.0) {
        hits
    } else if word.len() < MIN_PART {
        look_inside_from(1)
    } else {
        each_server(&|_, index, hits| index.find_misspelled(word, hits))
    }
}

/// Says what there is in place of `wanted`, the most alike first.
pub(crate) fn hint<'a>(wanted: &str, known: impl Iterator<Item = &'a str>) -> String {
    let known = mcpx_script::most_alike(wanted, known);
    let shown = known[..known.len().min(MAX_HINTS)].join(", ");
    match known.len() {
        0 => "there are none".to_owned(),
        1..=MAX_HINTS => format!("known: {shown}"),
        count => format!("known: {shown} and {} more", count - MAX_HINTS),
    }
}
