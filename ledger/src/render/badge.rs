//! An SVG badge with the share of entries that are strongly proven or claimed.

use crate::guard::Score;

pub fn badge(score: Score) -> String {
    let percent = score.percent();
    let colour = match percent {
        90.. => "#2a7d3b",
        60.. => "#8a6100",
        _ => "#b3202c",
    };
    let Score { proven, total } = score;
    format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="134" height="20" role="img" aria-label="ledger: {percent}% proven">
<title>{proven} of {total} entries are proven</title>
<rect width="134" height="20" rx="3" fill="{colour}"/>
<path d="M3 0h45v20H3a3 3 0 0 1-3-3V3a3 3 0 0 1 3-3z" fill="#555"/>
<g fill="#fff" text-anchor="middle" font-family="Verdana,DejaVu Sans,sans-serif" font-size="11">
<text x="24" y="14">ledger</text>
<text x="91" y="14">{percent}% proven</text>
</g>
</svg>
"##
    )
}
