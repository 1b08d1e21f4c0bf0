//! The share of proven entries over a series of ledgers.

use serde::Serialize;

use crate::guard::{Assessment, Score};

/// One ledger of the series.
#[derive(Serialize)]
pub struct Point {
    date: Option<String>,
    revision: Option<String>,
    score: Score,
    percent: usize,
}

impl Point {
    pub fn of(assessment: &Assessment<'_>) -> Self {
        let (ledger, score) = (assessment.ledger, assessment.score());
        Self {
            date: ledger.and_then(|it| it.date.clone()),
            revision: ledger
                .and_then(|it| it.revision.as_ref())
                .map(|it| format!("{it:.7}")),
            score,
            percent: score.percent(),
        }
    }
}

/// The history by date, and then the present ledger. Those with no date come first, as they were given.
pub(super) fn series(mut history: Vec<Point>, present: Point) -> Vec<Point> {
    history.sort_by(|a, b| a.date.cmp(&b.date));
    // A glob over a folder of ledgers takes in the present one too.
    history.retain(|it| {
        it.date.is_none()
            || (&it.date, &it.revision, it.score)
                != (&present.date, &present.revision, present.score)
    });
    history.push(present);
    history
}
