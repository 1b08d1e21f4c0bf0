//! The W3C trace context and baggage in `_meta`.

use crate::{Object, meta};

const PARENT: &str = "traceparent";
const STATE: &str = "tracestate";
const BAGGAGE: &str = "baggage";
const MAX_STATE_MEMBERS: usize = 32;
const MAX_STATE_PART: usize = 256;

/// Leaves out each value that is not in its format, as W3C asks of whoever passes one on.
pub(crate) fn well_formed(holder: Object) -> Object {
    let meta = meta::of(&holder);
    let is_bad = |key, is_valid: fn(&str) -> bool| {
        meta.raw(key).is_some() && !meta.text(key).is_some_and(|text| is_valid(&text))
    };
    let has_bad_parent = is_bad(PARENT, is_parent);
    let faults = [
        has_bad_parent.then_some(PARENT),
        (has_bad_parent || is_bad(STATE, is_state)).then_some(STATE),
        is_bad(BAGGAGE, is_baggage).then_some(BAGGAGE),
    ];
    match Vec::from_iter(faults.into_iter().flatten()) {
        faults if faults.is_empty() => holder,
        faults => meta::without(holder, &faults),
    }
}

fn is_parent(text: &str) -> bool {
    let is_hex = |part: &str, digits| {
        part.len() == digits
            && part
                .bytes()
                .all(|it| matches!(it, b'0'..=b'9' | b'a'..=b'f'))
    };
    let is_id = |part: &str, digits| is_hex(part, digits) && part.bytes().any(|it| it != b'0');
    let [version, trace, parent, flags, ref later @ ..] = Vec::from_iter(text.splitn(5, '-'))[..]
    else {
        return false;
    };
    let is_version = is_hex(version, 2) && version != "ff" && (version != "00" || later.is_empty());
    is_version && is_id(trace, 32) && is_id(parent, 16) && is_hex(flags, 2)
}

fn is_state(text: &str) -> bool {
    let is_member = |(key, value): (&str, &str)| {
        let is_lower = |it: char| it.is_ascii_lowercase() || it.is_ascii_digit();
        key.starts_with(is_lower)
            && key.chars().all(|it| is_lower(it) || "_-*/@".contains(it))
            && !value.is_empty()
            && value.chars().all(|it| matches!(it, ' '..='~') && it != '=')
            && key.len().max(value.len()) <= MAX_STATE_PART
    };
    let mut members = text.split(',').map(trim).filter(|it| !it.is_empty());
    text.split(',').count() <= MAX_STATE_MEMBERS
        && members.all(|member| member.split_once('=').is_some_and(is_member))
}

fn is_baggage(text: &str) -> bool {
    let is_pair = |pair: &str| {
        let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
        let is_in_key = |it: char| it.is_ascii_alphanumeric() || "!#$%&'*+-.^_`|~".contains(it);
        let is_in_value = |it: char| it.is_ascii_graphic() && !"\"\\".contains(it);
        !trim(key).is_empty()
            && trim(key).chars().all(is_in_key)
            && trim(value).chars().all(is_in_value)
    };
    // What follows a semicolon is a property, which needs no value.
    text.split(',').all(|member| {
        let has_value = member.split(';').next().is_some_and(|it| it.contains('='));
        has_value && member.split(';').all(is_pair)
    })
}

fn trim(text: &str) -> &str {
    text.trim_matches([' ', '\t'])
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn each_format_is_taken_and_no_line_break_is(
            parent in "00-[1-9a-f][0-9a-f]{31}-[1-9a-f][0-9a-f]{15}-0[01]",
            state in "[a-z]{1,5}(@[a-z]{2})?=[a-z:;]{1,5}( ?, ?[a-z]{1,5}=[A-Z]{1,5}){0,3}",
            baggage in "[A-Za-z]{1,5}=[a-z%=]{0,5}(; ?[a-z]{1,3}(=[a-z])?)?(, ?[a-z]=[0-9])?",
        ) {
            prop_assert!(is_parent(&parent) && is_state(&state) && is_baggage(&baggage));
            let [parent, state, baggage] = [parent, state, baggage].map(|it| it + "\n");
            prop_assert!(!is_parent(&parent) && !is_state(&state) && !is_baggage(&baggage));
        }
    }
}
