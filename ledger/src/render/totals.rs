//! Entries counted by kind and state.

use std::collections::{BTreeMap, BTreeSet};

use super::escape;
use crate::format::kind_of;
use crate::guard::{Assessment, State};

/// A table: the heading row, a row for each kind, and the sums.
pub struct Totals(pub Vec<Vec<String>>);

impl Totals {
    pub fn of(assessment: &Assessment<'_>) -> Self {
        let mut by_kind: BTreeMap<&str, Vec<State>> = BTreeMap::new();
        for entry in &assessment.entries {
            by_kind
                .entry(kind_of(entry.id))
                .or_default()
                .push(entry.state());
        }
        let all: Vec<State> = by_kind.values().flatten().copied().collect();
        let columns: BTreeSet<State> = all.iter().copied().collect();
        let row = |label: &str, states: &[State]| {
            let count = |column| states.iter().filter(|state| *state == column).count();
            let counts = columns.iter().rev().map(count).chain([states.len()]);
            let cells = counts.map(|count| count.to_string());
            [label.to_owned()].into_iter().chain(cells).collect()
        };

        let mut heading = vec!["kind".to_owned()];
        heading.extend(columns.iter().rev().map(State::to_string));
        heading.push("total".to_owned());
        let mut rows = vec![heading];
        rows.extend(by_kind.iter().map(|(kind, states)| row(kind, states)));
        rows.push(row("all", &all));
        Self(rows)
    }

    pub fn text(&self) -> String {
        let width = self
            .0
            .iter()
            .map(|row| row[0].chars().count())
            .max()
            .unwrap_or(0);
        let mut out = String::new();
        for row in &self.0 {
            out += &format!("{:width$}", escape::terminal(&row[0]));
            for (cell, heading) in row.iter().zip(&self.0[0]).skip(1) {
                out += &format!("  {cell:>0$}", heading.len());
            }
            out.push('\n');
        }
        out
    }

    pub fn markdown(&self) -> String {
        let mut out = String::new();
        for (index, row) in self.0.iter().enumerate() {
            let cells: Vec<String> = row.iter().map(|cell| escape::markdown(cell)).collect();
            out += &format!("| {} |\n", cells.join(" | "));
            if index == 0 {
                out += &format!("|---|{}\n", "--:|".repeat(row.len() - 1));
            }
        }
        out
    }
}
