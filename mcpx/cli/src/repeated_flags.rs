//! Keeps every value of a global flag that is repeated around a command's words.
//!
//! Of `--profile a ls --profile b`, clap keeps only the values that follow the last word.

use std::ffi::{OsStr, OsString};

use clap::{ArgAction, Command};

/// Moves each such flag, with its value, behind the command line's other words and before any `--`.
pub(crate) fn gather(tree: &Command, mut args: Vec<OsString>) -> Vec<OsString> {
    let end = args.iter().position(|word| word == "--");
    let escaped = args.split_off(end.unwrap_or(args.len()));
    for flag in repeatable_globals(tree) {
        let is_flag = |word: &OsStr| {
            let mut parts = word.as_encoded_bytes().split(|byte| *byte == b'=');
            parts.next() == Some(flag.as_bytes())
        };
        if args.iter().filter(|word| is_flag(word)).count() < 2 {
            continue;
        }
        let mut follows_flag = false;
        let moved = Vec::from_iter(args.extract_if(.., |word| {
            let is_value = follows_flag && !word.as_encoded_bytes().starts_with(b"-");
            follows_flag = *word == *flag;
            is_value || is_flag(word)
        }));
        args.extend(moved);
    }
    args.extend(escaped);
    args
}

fn repeatable_globals(command: &Command) -> Vec<String> {
    let own = (command.get_arguments())
        .filter(|arg| arg.is_global_set() && matches!(arg.get_action(), ArgAction::Append))
        .filter_map(|arg| Some(format!("--{}", arg.get_long()?)));
    let inner = command.get_subcommands().flat_map(repeatable_globals);
    own.chain(inner).collect()
}
