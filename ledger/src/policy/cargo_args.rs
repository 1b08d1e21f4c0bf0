//! The key `cargo-args`: what is added to the build of the tests.

use serde::{Deserialize, Serialize};

/// The options of `cargo nextest list` that take their value as the next word.
const WITH_VALUE: [&str; 19] = [
    "--bench",
    "--bin",
    "--build-jobs",
    "--cargo-message-format",
    "--cargo-profile",
    "--color",
    "--config",
    "--example",
    "--exclude",
    "--features",
    "--manifest-path",
    "--package",
    "--run-ignored",
    "--target",
    "--target-dir",
    "--test",
    "-F",
    "-Z",
    "-p",
];
/// nextest takes these beside a build's options, and they would have no effect on the run.
const NOT_FOR_THE_BUILD: [&str; 10] = [
    "--",
    "--config-file",
    "--filter-expr",
    "--filterset",
    "--ignore-default-filter",
    "--partition",
    "--profile",
    "--tool-config-file",
    "-E",
    "-P",
];

/// Which tests with `#[ignore]` run, in nextest's words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum RunIgnored {
    /// The tests that are not ignored
    Default,
    /// The ignored tests
    #[value(alias = "ignored-only")]
    Only,
    /// Both
    All,
}

#[derive(Debug, Default, Deserialize)]
#[serde(try_from = "Vec<String>")]
pub struct CargoArgs {
    /// The options that are passed on as they are.
    pub build: Vec<String>,
    pub run_ignored: Option<RunIgnored>,
    /// What `-p` names, and what `--exclude` does.
    pub packages: Vec<String>,
    pub excluded: Vec<String>,
    pub is_whole_workspace: bool,
    /// The ledger's own build goes under it.
    pub target_dir: Option<String>,
}

impl CargoArgs {
    /// Adds the options of a command line. Its choice of packages replaces this one.
    pub(super) fn overlay(&mut self, given: Self) {
        if given.is_whole_workspace || !given.packages.is_empty() {
            (self.packages, self.is_whole_workspace) = (given.packages, given.is_whole_workspace);
            self.excluded.clear();
        }
        self.build.extend(given.build);
    }

    /// The options that choose packages.
    pub(super) fn choice(&self) -> Vec<String> {
        let packages = self.packages.iter().map(|it| format!("--package={it}"));
        let excluded = self.excluded.iter().map(|it| format!("--exclude={it}"));
        let all = self.is_whole_workspace.then(|| "--workspace".to_owned());
        all.into_iter().chain(packages).chain(excluded).collect()
    }
}

impl TryFrom<Vec<String>> for CargoArgs {
    type Error = String;

    fn try_from(words: Vec<String>) -> Result<Self, String> {
        let mut args = Self::default();
        let mut words = words.into_iter();
        while let Some(word) = words.next() {
            let (name, attached) = match word.split_once('=') {
                _ if !word.starts_with("--") => (word.get(..2).unwrap_or(&word), None),
                Some((name, value)) => (name, Some(value)),
                None => (&*word, None),
            };
            if !name.starts_with('-') || NOT_FOR_THE_BUILD.contains(&name) {
                return Err(format!(
                    "`cargo-args` is for the build, and `{word}` would not reach the run: choose \
                     tests with a nextest profile and its `default-filter`"
                ));
            }
            let next = WITH_VALUE.contains(&&*word).then(|| words.next()).flatten();
            if name == "--run-ignored" {
                let which = attached.or(next.as_deref()).unwrap_or_default();
                let which = clap::ValueEnum::from_str(which, false);
                let fault = "`--run-ignored` in `cargo-args` takes default, only or all";
                args.run_ignored = Some(which.map_err(|_| fault)?);
                continue;
            }
            let short = word.get(2..).filter(|_| !word.starts_with("--"));
            let value = attached.or(next.as_deref()).or(short).map(str::to_owned);
            match name {
                "-p" | "--package" => args.packages.extend(value),
                "--exclude" => args.excluded.extend(value),
                "--workspace" | "--all" => args.is_whole_workspace = true,
                "--target-dir" => args.target_dir = value,
                _ => args.build.extend([word].into_iter().chain(next)),
            }
        }
        Ok(args)
    }
}

#[cfg(test)]
mod tests {
    use super::{CargoArgs, RunIgnored};

    fn parse(line: &str) -> Result<CargoArgs, String> {
        Vec::from_iter(line.split(' ').map(str::to_owned)).try_into()
    }

    #[test]
    fn ignored_tests_go_to_the_run_and_the_rest_to_the_build() {
        for line in ["-F a --run-ignored all -pb", "--run-ignored=all -F a -pb"] {
            let args = parse(line).unwrap();
            assert_eq!(args.build, ["-F", "a"]);
            assert_eq!(args.run_ignored, Some(RunIgnored::All));
            assert_eq!(args.packages, ["b"]);
        }
        assert!(parse("--all-features").unwrap().packages.is_empty());
    }

    #[test]
    fn what_would_be_dropped_is_refused() {
        for line in [
            "-E all()",
            "-Eall()",
            "--partition=hash:1/2",
            "--locked slow",
            "-- a",
        ] {
            assert!(parse(line).unwrap_err().contains("would not reach the run"));
        }
        assert!(parse("--run-ignored some").unwrap_err().contains("takes"));
    }
}
