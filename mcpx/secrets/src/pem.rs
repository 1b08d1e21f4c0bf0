//! Masks private keys in PEM form, which run over many lines.

const DASHES: &str = "-----";
/// The least length of a run of base64 that prose would not have.
const SHORTEST_RUN: usize = 24;

/// Remembers, from one piece of a text to the next, whether a private key has begun.
#[derive(Default)]
pub struct KeyMask {
    is_in_key: bool,
}

impl KeyMask {
    /// A mask for a text that may be the tail of a longer one, and so begin inside a key.
    pub(crate) fn for_tail(text: &str) -> Self {
        let first = text.split(DASHES).find(|part| is_edge(part));
        let is_in_key = first.is_some_and(|edge| edge.starts_with("END "));
        Self { is_in_key }
    }

    /// Puts `shown` in the place of each line of a key.
    pub(crate) fn apply(&mut self, text: &str, shown: &str) -> String {
        let lines = text.split_inclusive('\n');
        let mut masked = String::new();
        for part in lines.flat_map(|line| line.split_inclusive(DASHES)) {
            let body = part.trim_end_matches('-').trim();
            if is_edge(body) {
                self.is_in_key = body.starts_with("BEGIN ");
            } else if self.is_in_key && !body.is_empty() {
                // A message may name the first line of a key, and go on in prose.
                self.is_in_key = is_key_material(body);
                if self.is_in_key {
                    masked += &part.replacen(body, shown, 1);
                    continue;
                }
            }
            masked += part;
        }
        masked
    }
}

/// Whether this is what stands between the dashes of a key's first or last line.
fn is_edge(text: &str) -> bool {
    (text.starts_with("BEGIN ") || text.starts_with("END ")) && text.contains("PRIVATE KEY")
}

fn is_key_material(line: &str) -> bool {
    let mut runs = line.split(|it: char| !it.is_ascii_alphanumeric() && !"+/=".contains(it));
    runs.any(|run| run.len() >= SHORTEST_RUN.min(line.len()))
        || line.starts_with("Proc-Type:")
        || line.starts_with("DEK-Info:")
}
