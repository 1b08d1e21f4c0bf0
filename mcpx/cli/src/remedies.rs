//! Advice that only a command line can follow. The errors themselves leave it out, since they also
//! reach models, which have no flags.

/// Words of an error, and what to do about it.
const REMEDIES: [(&str, &str); 4] = [
    (
        "the sandbox has only relative files",
        "For packages, use `--runtime node --permissions all`.",
    ),
    (
        "the built-in runtime does not have",
        "`--runtime deno` has it.",
    ),
    (
        "a call in it is certain to fail",
        "`--diagnose-preflight=false` runs it anyway.",
    ),
    (
        "its spec names no server",
        "With --spec, give it as --base-url.",
    ),
];

pub(crate) fn remedy_for(message: &str) -> Option<&'static str> {
    let mut remedies = REMEDIES.into_iter();
    remedies.find_map(|(words, remedy)| message.contains(words).then_some(remedy))
}
