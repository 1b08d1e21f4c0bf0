//! Sorts a publisher's arguments for a runner, so that the package that is run is the one named.
//!
//! A runner takes its first bare word for the package, and publishers put subcommands there.

use crate::hosts::SkipReason;

/// The runners' options that take no value.
#[rustfmt::skip]
const SWITCHES: &[&str] = &[
    "-d", "-i", "-it", "-q", "-t", "-y", "--init", "--interactive", "--isolated", "--no-cache",
    "--offline", "--prefer-offline", "--prefer-online", "--prerelease", "--quiet", "--read-only",
    "--refresh", "--rm", "--silent", "--tty", "--yes",
];

#[derive(Default)]
pub(super) struct Line {
    pub(super) options: Vec<String>,
    /// The option that names the package, and the program in it to run.
    pub(super) program: Option<(String, String)>,
    /// The words that can only be meant for the package.
    pub(super) rest: Vec<String>,
}

pub(super) fn split(
    kind: &str,
    package: &str,
    mut words: impl Iterator<Item = String>,
) -> Result<Line, SkipReason> {
    let is_the_package = |word: &str| {
        let version = word.strip_prefix(package);
        version.is_some_and(|it| it.is_empty() || it.starts_with(['@', ':', '=']))
    };
    let naming: &[&str] = match kind {
        "npm" => &["-p", "--package", "-c", "--call"],
        "pypi" => &["--from"],
        _ => &[],
    };
    let (mut line, mut named_by) = (Line::default(), None);
    while let Some(word) = words.next() {
        let (option, attached) = word.split_once('=').unzip();
        let option = option.unwrap_or(&word);
        if naming.contains(&option) {
            let value = attached.map(str::to_owned).or_else(|| words.next());
            if let Some(other) = value.filter(|it| !is_the_package(it)) {
                let option = option.to_owned();
                return Err(SkipReason::RunsOtherPackage { option, other });
            }
            named_by = Some(option.to_owned());
        } else if word.starts_with('-') && line.rest.is_empty() {
            let takes_value = attached.is_none() && !SWITCHES.contains(&option);
            let value = takes_value.then(|| words.next()).flatten();
            if takes_value && value.is_none() {
                return Err(SkipReason::OptionWithoutValue(option.to_owned()));
            }
            line.options.extend([word].into_iter().chain(value));
        } else if !is_the_package(&word) || (named_by.is_some() && line.rest.is_empty()) {
            line.rest.push(word);
        }
    }
    // With no program named, the runner runs the package's own.
    if let Some(option) = named_by.filter(|_| !line.rest.is_empty()) {
        line.program = Some((option, line.rest.remove(0)));
    }
    Ok(line)
}
