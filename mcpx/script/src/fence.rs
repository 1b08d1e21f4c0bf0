//! The Markdown fence in which models, and people who paste, often leave a script.

use mcpx_wire::strip_bom;

/// The code in a source: without a byte-order mark, and without a fence around all of it.
pub fn unfenced(source: &str) -> &str {
    let source = strip_bom(source);
    inside_fence(source.trim()).unwrap_or(source)
}

fn inside_fence(text: &str) -> Option<&str> {
    let (opening, rest) = text.split_once('\n')?;
    let language = opening.trim_start_matches('`');
    let fence = &opening[..opening.len() - language.len()];
    let is_fence = fence.len() >= 3 && !language.contains('`');
    rest.strip_suffix(fence).filter(|_| is_fence)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_fence_around_the_whole_source_is_removed() {
        assert_eq!(unfenced("\n```ts\r\n`a`\n```\n"), "`a`\n");
        assert_eq!(unfenced("````\n'```'\n````"), "'```'\n");
        for kept in ["`a\n`", "```ts\n1", "1\n```ts\n2\n```", " 1 "] {
            assert_eq!(unfenced(kept), kept);
        }
    }
}
