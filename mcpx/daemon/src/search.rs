//! Ranks tools by how well they match some words.

const MAX_HINTS: usize = 8;

pub(crate) struct Query(Vec<String>);

impl Query {
    /// `None` if the text has no word in it.
    pub(crate) fn new(text: &str) -> Option<Self> {
        Some(Self(words(text))).filter(|query| !query.0.is_empty())
    }

    /// Higher is better: first by the words that match at all, then by where they do.
    /// `None` if none does.
    pub(crate) fn rank(
        &self,
        namespace: &str,
        name: &str,
        description: &str,
    ) -> Option<(usize, usize)> {
        let name_words = words(name);
        let places = [(name, 6), (namespace, 3), (description, 2)]
            .map(|(text, weight)| (text.to_lowercase(), weight));
        let (mut matched, mut score) = (0, 0);
        for word in &self.0 {
            let found = places.iter().filter(|(text, _)| text.contains(word));
            let weight: usize = found.map(|(_, weight)| weight).sum();
            matched += usize::from(weight > 0);
            score += weight + 6 * usize::from(name_words.contains(word));
        }
        score += 12 * usize::from(name_words == self.0);
        (matched > 0).then_some((matched, score))
    }
}

/// The lower-case words of prose, `snake_case` or `camelCase`.
fn words(text: &str) -> Vec<String> {
    let mut spaced = String::new();
    for character in text.chars() {
        if character.is_uppercase() && spaced.ends_with(char::is_lowercase) {
            spaced.push(' ');
        }
        spaced.push(character);
    }
    let words = spaced.split(|character: char| !character.is_alphanumeric());
    words
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
        .collect()
}

/// Says what there is in place of `wanted`, the most alike first.
pub(crate) fn hint<'a>(wanted: &str, known: impl Iterator<Item = &'a str>) -> String {
    let query = Query(words(wanted));
    let mut known: Vec<&str> = known.collect();
    known.sort_by_cached_key(|name| std::cmp::Reverse(query.rank("", name, "")));
    match known.len() {
        0 => "there are none".to_owned(),
        1..=MAX_HINTS => format!("known: {}", known.join(", ")),
        count => format!(
            "known: {} and {} more",
            known[..MAX_HINTS].join(", "),
            count - MAX_HINTS
        ),
    }
}
