//! Checks a regular expression as a host's JavaScript would read it.

use oxc::allocator::Allocator;
use oxc::regular_expression::{LiteralParser, Options};

/// The most groups of a pattern that is checked. The parser takes stack for each level of them.
const MAX_GROUPS: usize = 64;

/// Whether `new RegExp(pattern, "u")` is sure to succeed in any engine that hosts run on.
pub fn is_portable_pattern(pattern: &str) -> bool {
    // The parser knows modifiers such as `(?i:a)`, which Node 22 does not.
    let is_plain_group = |rest: &str| rest.starts_with([':', '=', '!', '<']);
    if pattern.matches('(').count() > MAX_GROUPS || !pattern.split("(?").skip(1).all(is_plain_group)
    {
        return false;
    }
    let allocator = Allocator::default();
    let parser = LiteralParser::new(&allocator, pattern, Some("u"), Options::default());
    parser.parse().is_ok()
}
