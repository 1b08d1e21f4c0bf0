//! Values for a hollow argument that the program cannot do without.

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;

use super::tree::is_choice;
use crate::parser::AnyValueId;
use crate::Arg;

/// Tried in order. None is empty, since an empty path joins to the working directory. Port 9 is
/// "discard".
const PLAIN: [&str; 8] = [
    "hollow",
    "0",
    "1",
    "false",
    "1s",
    "127.0.0.1",
    "127.0.0.1:9",
    "http://127.0.0.1:9/",
];

/// Values to try, none of which means what the caller gave.
pub(super) fn stand_ins(arg: &Arg, given: &[OsString]) -> Vec<OsString> {
    if arg.get_value_parser().type_id() == AnyValueId::of::<PathBuf>() {
        // The program may write there, so it must not be in the user's tree.
        return vec![env::temp_dir().join("coverage-ledger-stand-in").into()];
    }
    if !arg.get_possible_values().is_empty() {
        return other_choices(arg, given);
    }
    let is_given = |value: &str| {
        let number = value.parse::<f64>().ok();
        let is_same = |text: &str| text == value || number.is_some_and(|n| text.parse() == Ok(n));
        given.iter().filter_map(|it| it.to_str()).any(is_same)
    };
    let others = PLAIN.into_iter().filter(|value| !is_given(value));
    others.map(OsString::from).collect()
}

pub(super) fn other_choices(arg: &Arg, given: &[OsString]) -> Vec<OsString> {
    let mut choices = arg.get_possible_values();
    choices.retain(|choice| {
        !choice.get_name().is_empty() && !given.iter().any(|it| is_choice(arg, choice, it))
    });
    choices.iter().map(|it| it.get_name().into()).collect()
}
