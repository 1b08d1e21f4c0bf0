//! One claim, with all that a reader needs to judge whether its test checks its sentence.

use super::escape::terminal;
use crate::guard::{Assessment, Entry, Part};

const MOST_TEST_LINES: usize = 120;

pub fn claim(entry: &Entry<'_>, part: &Part<'_>, assessment: &Assessment<'_>) -> String {
    let (Some(sentence), Some(trial)) = (&entry.declared.sentence, part.support.proof()) else {
        return String::new();
    };
    let quoted = |text: &str| {
        Vec::from_iter(
            text.lines()
                .map(|line| format!("    {}", line.replace('\t', "    "))),
        )
    };
    let mut lines = vec![
        format!("{} is {}: {}", part.target, part.state, part.explanation()),
        format!("  Sentence: {}", sentence.text),
    ];
    lines.extend(sentence.link.iter().map(|link| format!("  Link: {link}")));
    let at = assessment
        .ledger
        .and_then(|ledger| ledger.location_of(trial.test));
    let place = at.map(|at| format!(", at {at}")).unwrap_or_default();
    lines.push(format!("  Test: {}{place}", trial.test));
    let source = at.and_then(|at| assessment.standard.checkout.block(at, MOST_TEST_LINES));
    lines.extend(quoted(
        source.as_deref().unwrap_or("(Its source is not here.)"),
    ));
    let failure = trial.failure().cloned().unwrap_or_default();
    let place = failure
        .place()
        .map(|at| format!(" at {at}"))
        .unwrap_or_default();
    lines.push(format!(
        "  With {} switched off, it failed{place}:",
        trial.hollowed
    ));
    lines.extend(
        failure
            .source
            .iter()
            .chain([&failure.message])
            .flat_map(|it| quoted(it)),
    );
    lines
        .iter()
        .map(|line| terminal(line).trim_end().to_owned() + "\n")
        .collect()
}
