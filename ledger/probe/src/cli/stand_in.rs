//! Values for a hollow flag that the program cannot do without.

use std::any::TypeId;
use std::env;
use std::ffi::OsStr;
use std::path::PathBuf;

use clap::{Arg, Command};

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

/// A value that the flag accepts, and that does not mean what the caller gave.
pub(super) fn stand_in(arg: &Arg, given: &[&OsStr]) -> Option<&'static str> {
    let given: Vec<&str> = given.iter().filter_map(|value| value.to_str()).collect();
    let parser = arg.get_value_parser();
    if parser.type_id() == TypeId::of::<PathBuf>() {
        // The program may write there, so it must not be in the user's tree.
        let scratch = env::temp_dir().join("coverage-ledger-stand-in");
        return Some(scratch.to_str()?.to_owned().leak());
    }
    let choices = arg.get_possible_values();
    if !choices.is_empty() {
        let mut choices = choices.iter();
        let other = choices.find(|choice| {
            !choice.get_name().is_empty() && !given.iter().any(|value| choice.matches(value, true))
        });
        return Some(other?.get_name().to_owned().leak());
    }

    let checker = Command::new("").no_binary_name(true);
    let checker = checker.arg(Arg::new("value").value_parser(parser.clone()));
    let is_given = |value: &str| {
        let number = value.parse::<f64>().ok();
        let is_same = |text: &&str| *text == value || number.is_some_and(|n| text.parse() == Ok(n));
        given.iter().any(is_same)
    };
    let mut others = PLAIN.into_iter().filter(|value| !is_given(value));
    others.find(|value| checker.clone().try_get_matches_from(["--", value]).is_ok())
}
