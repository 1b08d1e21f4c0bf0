//! The limit on how deeply a message may nest. Many peers parse by recursion.

use crate::error::RpcError;
use crate::{Rule, rule};

const MAX_DEPTH: usize = 512;
/// Refuses a message that nests too deeply.
pub const DEPTH_LIMIT: Rule = rule!("message.depth-limit");

pub fn check_depth(json: &[u8]) -> Result<(), RpcError> {
    if DEPTH_LIMIT.refuses(is_too_deep(json)) {
        let cause = format!("the message nests deeper than the limit of {MAX_DEPTH} levels");
        return Err(RpcError::new(RpcError::INVALID_REQUEST, cause));
    }
    Ok(())
}

fn is_too_deep(json: &[u8]) -> bool {
    let mut openings = memchr::memchr2_iter(b'[', b'{', json);
    if openings.nth(MAX_DEPTH).is_none() {
        return false;
    }
    let (mut depth, mut in_string) = (0_usize, false);
    let mut bytes = json.iter();
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => _ = bytes.next(),
            b'"' => in_string = !in_string,
            b'[' | b'{' if !in_string => depth += 1,
            b']' | b'}' if !in_string => depth = depth.saturating_sub(1),
            _ => {}
        }
        if depth > MAX_DEPTH {
            return true;
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_real_nesting_past_the_limit_counts() {
        let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
        assert!(!is_too_deep(
            format!("[{0},{0}]", nested(MAX_DEPTH - 1)).as_bytes()
        ));
        assert!(is_too_deep(nested(MAX_DEPTH + 1).as_bytes()));
        assert!(!is_too_deep(
            format!(r#"["\"{}"]"#, nested(9999)).as_bytes()
        ));
    }
}
