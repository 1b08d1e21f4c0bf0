//! The record of a run's calls, which tells the reader of its error what is already done.

use std::collections::BTreeMap;
use std::sync::Mutex;

const MAX_GROUPS: usize = 20;
const MAX_NUMBERS: usize = 12;
const MAX_NAME_CHARS: usize = 128;

#[derive(Clone, PartialEq, Eq)]
pub(super) enum Outcome {
    /// It succeeded, with a value of this shape.
    Gave(String),
    /// The tool answered with `isError`.
    Failed,
    Refused,
    /// It timed out, lost its server, or is still running.
    NoResult,
}

/// It holds no arguments and no values, which may be secrets.
#[derive(Default)]
pub(super) struct Calls(Mutex<Record>);

#[derive(Clone, Default)]
struct Record {
    count: usize,
    running: BTreeMap<usize, String>,
    groups: Vec<Group>,
}

/// The calls of one tool that ended alike.
#[derive(Clone)]
struct Group {
    name: String,
    outcome: Outcome,
    count: usize,
    /// The numbers of the first few.
    numbers: Vec<usize>,
}

impl Calls {
    /// Notes the start of a call, and gives its number.
    pub(super) fn begin(&self, name: &str) -> usize {
        let mut record = self.0.lock().unwrap();
        record.count += 1;
        let (number, name) = (record.count, format!("{name:.MAX_NAME_CHARS$}"));
        record.running.insert(number, name);
        number
    }

    pub(super) fn end(&self, number: usize, outcome: Outcome) {
        self.0.lock().unwrap().end(number, outcome);
    }

    /// A line for each tool and outcome, or nothing if there was no call.
    pub(super) fn report(&self) -> Option<String> {
        let mut record = self.0.lock().unwrap().clone();
        while let Some(&number) = record.running.keys().next() {
            record.end(number, Outcome::NoResult);
        }
        let groups = &mut record.groups;
        groups.iter_mut().for_each(|group| group.numbers.sort());
        groups.sort_by_key(|group| group.numbers[0]);
        let mut lines: Vec<_> = groups.iter().map(Group::line).collect();
        let unlisted = record.count - groups.iter().map(|group| group.count).sum::<usize>();
        lines.extend((unlisted > 0).then(|| format!("{unlisted} more may have taken effect")));
        let heading = "Its calls, numbered in order. None is undone:";
        (record.count > 0).then(|| format!("{heading}\n  {}", lines.join("\n  ")))
    }
}

impl Record {
    fn end(&mut self, number: usize, outcome: Outcome) {
        let Some(name) = self.running.remove(&number) else {
            return;
        };
        let has_room = self.groups.len() < MAX_GROUPS;
        let mut groups = self.groups.iter_mut();
        if let Some(group) = groups.find(|group| group.name == name && group.outcome == outcome) {
            group.count += 1;
            if group.numbers.len() < MAX_NUMBERS {
                group.numbers.push(number);
            }
        } else if has_room {
            self.groups.push(Group {
                name,
                outcome,
                count: 1,
                numbers: vec![number],
            });
        }
    }
}

impl Group {
    fn line(&self) -> String {
        let numbers: Vec<_> = self.numbers.iter().map(|it| format!("#{it}")).collect();
        let more = match self.count - numbers.len() {
            0 => String::new(),
            more => format!(" and {more} more"),
        };
        let outcome = match &self.outcome {
            Outcome::Gave(shape) => &format!("succeeded, and gave {shape}"),
            Outcome::Failed => "failed",
            Outcome::Refused => "was refused, and did not run",
            Outcome::NoResult => "gave no result, and may have taken effect if it was sent",
        };
        format!("{} ({}{more}) {outcome}", self.name, numbers.join(", "))
    }
}
