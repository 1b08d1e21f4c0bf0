//! An SVG badge with the share of entries that are strongly proven or claimed.

use crate::error::Exit;
use crate::guard::{Assessment, Score};

pub fn badge(assessment: &Assessment<'_>) -> String {
    let score @ Score { proven, total } = assessment.score();
    let share = format!("{}% proven", score.percent());
    let (text, colour) = match score.percent() {
        _ if assessment.exit() > Exit::GuardFailed => ("incomplete", "#6b6b6b"),
        90.. => (&*share, "#2a7d3b"),
        60.. => (&*share, "#8a6100"),
        _ => (&*share, "#b3202c"),
    };
    format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="134" height="20" role="img" aria-label="ledger: {text}">
<title>{proven} of {total} entries are proven</title>
<rect width="134" height="20" rx="3" fill="{colour}"/>
<path d="M3 0h45v20H3a3 3 0 0 1-3-3V3a3 3 0 0 1 3-3z" fill="#555"/>
<g fill="#fff" text-anchor="middle" font-family="Verdana,DejaVu Sans,sans-serif" font-size="11">
<text x="24" y="14">ledger</text>
<text x="91" y="14">{text}</text>
</g>
</svg>
"##
    )
}
