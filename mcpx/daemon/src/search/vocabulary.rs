//! What a search knows of English: which words say nothing, which mean the same, and how a tool
//! says that it is deprecated.

use std::collections::{BTreeSet, HashMap};
use std::sync::LazyLock;

use mcpx_script::words::{self, forms, words};
use mcpx_upstream::Item;

/// The fillers of a request, besides those that also say nothing of a recipe.
const FILLERS: &str = "all am any as at be been but did does had has have if into its not or our \
    out please some their them there these they this those up us was we were will you your";

/// The stems that each stem also finds.
static THESAURUS: LazyLock<HashMap<String, BTreeSet<String>>> = LazyLock::new(|| {
    let mut related: HashMap<_, BTreeSet<_>> = HashMap::new();
    let lines = include_str!("thesaurus.txt").lines();
    for line in lines.filter(|line| !line.starts_with('#')) {
        let (of_tools, _) = line.split_once(':').unwrap_or_default();
        for word in words(line) {
            let stems = of_tools.split_whitespace().map(stem);
            related.entry(stem(&word)).or_default().extend(stems);
        }
    }
    related
});

fn stem(word: &str) -> String {
    forms(word).pop().unwrap_or_default()
}

pub(super) fn is_filler(word: &str) -> bool {
    words::is_filler(word) || FILLERS.split(' ').any(|filler| filler == word)
}

/// The stems of the words that a tool may use for this one.
pub(super) fn synonyms(word: &str) -> impl Iterator<Item = &'static String> + use<> {
    THESAURUS.get(&stem(word)).into_iter().flatten()
}

/// Whether a tool calls itself deprecated. MCP has no field for that, so servers say it in prose.
pub(crate) fn is_deprecated(tool: &Item) -> bool {
    let title = tool.definition.text("title").unwrap_or_default();
    let text = format!("{title} ({}", tool.description).to_lowercase();
    // Past the first line, a remark in the middle of a line is usually about a parameter.
    let (first, rest) = text.split_once('\n').unwrap_or((&text, ""));
    let mut clauses = first.split(['.', '(', '[']).chain(rest.lines());
    text.contains("deprecated") && clauses.any(declares_deprecation)
}

/// Tells "Deprecated: use b" and "This tool is deprecated" from "Lists deprecated packages".
fn declares_deprecation(clause: &str) -> bool {
    let Some((before, after)) = clause.split_once("deprecated") else {
        return false;
    };
    let next = after.split_whitespace().next().unwrap_or_default();
    match &words(before)[..] {
        [] => !next.starts_with(char::is_alphabetic) || ["in", "since", "use"].contains(&next),
        [this, noun, ..] => {
            this == "this" && ["tool", "endpoint", "method", "operation"].contains(&noun.as_str())
        }
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use mcpx_upstream::List;
    use mcpx_wire::Object;

    use super::*;

    pub(super) fn says_so(description: &str) -> bool {
        let definition = Object::new().with("name", "a");
        let tool = Item::new(List::Tools, definition.with("description", description));
        is_deprecated(&tool.unwrap())
    }

    #[test]
    fn a_tool_is_deprecated_only_if_it_says_so_of_itself() {
        for description in [
            "Reads a file. DEPRECATED: Use b instead.",
            "[Deprecated] Reads a file",
            "Reads a file (deprecated)",
            "**Deprecated** in favour of b",
            "Reads a file\n\nDeprecated.\n\nGET /file",
            "Reads a file. This tool has been deprecated.",
        ] {
            assert!(says_so(description), "{description}");
        }
        for description in [
            "Lists deprecated packages",
            "Deprecated packages of a project",
            "Reads a file. The parameter `name` is deprecated.",
            "Reads a file\n  name (deprecated): its name",
        ] {
            assert!(!says_so(description), "{description}");
        }
    }
}

#[cfg(test)]
mod fuzz {
    #[test]
    fn only_a_description_with_the_word_is_deprecated() {
        mcpx_fuzz::text(
            &["Reads (deprecated). This tool is deprecated\nÉ"],
            |text| {
                assert!(!super::tests::says_so(text) || text.to_lowercase().contains("deprecated"));
            },
        );
    }
}
