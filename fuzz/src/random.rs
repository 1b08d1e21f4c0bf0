//! The seeded random choices that `mutate` and `stretch` make.

use std::ops::Range;

/// A linear congruential generator, of which only the high bits are used.
#[derive(Clone)]
pub(crate) struct Random(pub(crate) u64);

impl Random {
    /// A number less than `end`, or zero if `end` is zero.
    pub(crate) fn below(&mut self, end: usize) -> usize {
        self.0 = self
            .0
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1);
        (((self.0 >> 32) * end as u64) >> 32) as usize
    }

    pub(crate) fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == 0
    }

    pub(crate) fn pick<'a, T>(&mut self, items: &'a [T]) -> &'a T {
        &items[self.below(items.len())]
    }

    /// A random range of `bytes`: a few bytes, a word or a line.
    pub(crate) fn span(&mut self, bytes: &[u8]) -> Range<usize> {
        let at = self.below(bytes.len() + 1);
        let is_edge: fn(&u8) -> bool = match self.below(4) {
            0 => |byte| *byte == b'\n',
            1 => |byte| !byte.is_ascii_alphanumeric(),
            _ => {
                let limit = 2 << self.below(5);
                return at..bytes.len().min(at + 1 + self.below(limit));
            }
        };
        let edge = bytes[..at].iter().rposition(is_edge);
        let start = edge.map_or(0, |edge| edge + 1);
        let length = bytes[at..].iter().position(is_edge);
        start..length.map_or(bytes.len(), |length| at + length + 1)
    }
}
