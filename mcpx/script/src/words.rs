//! Cuts names and prose into the words that a search compares.

use rust_stemmers::{Algorithm, Stemmer};

/// The stemmer's time grows with the square of a word's length.
const MAX_STEMMED_BYTES: usize = 64;
const FILLERS: [&str; 22] = [
    "a", "an", "and", "are", "by", "can", "do", "for", "from", "how", "i", "in", "is", "it", "me",
    "my", "of", "on", "that", "the", "to", "with",
];

/// The lower-case words of prose, `snake_case` or `camelCase`.
pub fn words(text: &str) -> Vec<String> {
    let mut spaced = String::new();
    for character in text.chars() {
        if character.is_uppercase() && spaced.ends_with(char::is_lowercase) {
            spaced.push(' ');
        }
        spaced.push(character);
    }
    let words = spaced.split(|character: char| !character.is_alphanumeric());
    let words = words.filter(|word| !word.is_empty());
    words.map(str::to_lowercase).collect()
}

/// A word, and its English stem if that differs.
pub fn forms(word: &str) -> Vec<String> {
    if word.len() > MAX_STEMMED_BYTES {
        return vec![word.to_owned()];
    }
    let stem = Stemmer::create(Algorithm::English).stem(word);
    let mut forms = vec![word.to_owned(), stem.into_owned()];
    forms.dedup();
    forms
}

pub fn is_filler(word: &str) -> bool {
    FILLERS.contains(&word)
}
