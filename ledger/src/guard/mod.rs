//! The guard: gives each entry its state, and lists what must not pass. Every report starts here.

mod area;
mod baseline;
mod changes;
mod claims;
mod completeness;
mod exemptions;
mod findings;
mod notes;
mod problem;
mod reason;
mod state;
mod support;
mod trial;

use std::collections::HashMap;
use std::path::Path;

use jiff::civil::Date;

use crate::checkout::Checkout;
use crate::error::{Exit, Result};
use crate::format::{BareLines, Declared, Ledger, Miss, Registry, Target};
use crate::policy::{DEFAULT_COMMAND, Exemption, Level, Levels, Workspace, read_exemptions};

pub use area::area_of;
pub use changes::{Change, ChangeKind, changes};
pub use completeness::{failed_tests, with_failed_test};
pub use problem::{Detail, Problem};
pub use reason::Reason;
pub use state::State;
pub use support::{Support, broad_entries, candidates};
pub use trial::{Rank, Trial, Weakness};

/// What evidence is held to.
#[derive(Clone, Debug)]
pub struct Standard {
    pub levels: Levels,
    pub exemptions: Vec<Exemption>,
    pub today: Date,
    /// How advice spells this program.
    pub command: String,
    /// The source that reports quote.
    pub checkout: Checkout,
}

#[derive(Debug)]
pub struct Assessment<'a> {
    pub standard: &'a Standard,
    pub registry: &'a Registry,
    /// `None` for bare lines.
    pub ledger: Option<&'a Ledger>,
    pub entries: Vec<Entry<'a>>,
    /// The gravest first.
    pub problems: Vec<Problem>,
    /// What does not fail the guard now, and needs attention.
    pub warnings: Vec<Problem>,
    /// The gaps that would fail the guard, but that a baseline has too.
    pub tolerated: Vec<Problem>,
    /// What a reader must know about the evidence.
    pub notes: Vec<String>,
}

#[derive(Debug)]
pub struct Entry<'a> {
    pub id: &'a str,
    pub declared: &'a Declared,
    pub area: String,
    /// One for each facet, or one in all. Never empty.
    pub parts: Vec<Part<'a>>,
}

/// The judgement of one target.
#[derive(Debug)]
pub struct Part<'a> {
    pub target: Target,
    pub state: State,
    /// The state that the evidence alone gives.
    pub measured: State,
    pub reason: Reason,
    /// What a person wrote, where `state` is not `measured`.
    pub excuse: Option<&'a str>,
    pub support: Support<'a>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Score {
    pub proven: usize,
    pub total: usize,
}

impl Score {
    /// Rounded down, so that 100 means every entry.
    pub fn percent(self) -> usize {
        (100 * self.proven).checked_div(self.total).unwrap_or(0)
    }
}

impl Standard {
    /// `level` and `exemptions` replace the workspace's own.
    pub fn of(
        workspace: Option<&Workspace>,
        level: Option<Level>,
        exemptions: Option<&Path>,
    ) -> Result<Self> {
        let exemptions = match (exemptions, workspace) {
            (Some(path), _) => read_exemptions(path)?,
            (None, Some(workspace)) => workspace.exemptions()?,
            (None, None) => Vec::new(),
        };
        let configured = workspace.map(|workspace| workspace.config.level.clone());
        Ok(Self {
            levels: level.map(Levels::from).or(configured).unwrap_or_default(),
            exemptions,
            today: jiff::ZonedDateTime::now().date(),
            command: workspace
                .map_or(DEFAULT_COMMAND, Workspace::command)
                .to_owned(),
            checkout: workspace
                .map(|it| Checkout::at(&it.root))
                .unwrap_or_default(),
        })
    }

    /// Whether a target is at the level of its kind.
    pub fn passes(&self, part: &Part<'_>) -> bool {
        let state = match part.state {
            // What is kept of the duty needs its claim, like any other.
            State::Relayed | State::OptIn => part.measured,
            state => state,
        };
        state.passes(self.levels.of(&part.target.entry))
    }

    /// A shell command that runs `subcommand` on an entry.
    pub fn command_for(&self, subcommand: &str, entry: &str) -> String {
        format!(
            "{} {subcommand} {}",
            self.command,
            shell_words::quote(entry)
        )
    }
}

/// `flaws` are those that loading found in the files.
pub fn assess<'a>(ledger: &'a Ledger, flaws: &[String], standard: &'a Standard) -> Assessment<'a> {
    let supports = support::of_ledger(ledger);
    let mut assessment = Assessment::new(standard, &ledger.registry, Some(ledger), supports, flaws);
    let problems = &mut assessment.problems;
    problems.extend(completeness::problems(ledger));
    problems.extend(claims::problems(ledger));
    problems.extend(findings::problems(ledger));
    problems.sort_by_key(|problem| std::cmp::Reverse(problem.exit));
    assessment.notes.extend(notes::of_ledger(ledger));
    assessment
}

pub fn assess_bare<'a>(
    lines: &'a BareLines,
    registry: &'a Registry,
    flaws: &[String],
    standard: &'a Standard,
) -> Assessment<'a> {
    let supports = support::of_bare_lines(lines, registry);
    let mut assessment = Assessment::new(standard, registry, None, supports, flaws);
    let note = "Bare lines are taken on trust: nothing shows that their tests ran or passed.";
    assessment.notes.push(note.into());
    assessment
}

impl<'a> Assessment<'a> {
    fn new(
        standard: &'a Standard,
        registry: &'a Registry,
        ledger: Option<&'a Ledger>,
        mut supports: HashMap<Target, Support<'a>>,
        flaws: &[String],
    ) -> Self {
        let mut problems: Vec<Problem> = flaws.iter().map(Problem::incomplete).collect();
        if registry.entries.is_empty() && flaws.is_empty() {
            problems.push(Problem::new(Exit::Usage, "the registry is empty"));
        }
        let mut strays: Vec<_> = supports
            .iter()
            .filter(|(t, _)| !registry.knows(t))
            .collect();
        strays.sort_by_key(|(target, _)| *target);
        problems.extend(strays.iter().map(|(t, support)| Problem::stray(t, support)));

        let (valid, faults) = exemptions::sort_out(standard, registry);
        let excuses = state::Excuses::new(registry, ledger, &valid);
        let entries: Vec<Entry<'a>> = registry
            .entries
            .iter()
            .map(|(id, declared)| Entry {
                id,
                declared,
                area: declared.area.clone().unwrap_or_else(|| area_of(id)),
                parts: Vec::from_iter(declared.targets(id).map(|target| {
                    let support = supports.remove(&target).unwrap_or_default();
                    state::decide(target, declared, support, &excuses)
                })),
            })
            .collect();

        for entry in &entries {
            let gaps = entry.parts.iter().filter(|p| !standard.passes(p));
            problems.extend(gaps.map(|part| Problem::gap(entry, part, standard, ledger)));
        }
        problems.extend(faults);
        problems.extend(exemptions::needless(&valid, &entries, ledger.is_none()));
        Self {
            standard,
            registry,
            ledger,
            entries,
            problems,
            warnings: exemptions::expiring(&valid, standard.today),
            tolerated: Vec::new(),
            notes: Vec::new(),
        }
    }

    pub fn exit(&self) -> Exit {
        let exits = self.problems.iter().map(|problem| problem.exit);
        exits.max().unwrap_or(Exit::Pass)
    }

    /// How many entries are strongly proven or claimed, and how many apply to this run.
    pub fn score(&self) -> Score {
        let count = |states: [State; 2]| {
            self.entries
                .iter()
                .filter(|it| states.contains(&it.state()))
                .count()
        };
        Score {
            proven: count([State::Proven, State::Claimed]),
            total: self.entries.len() - count([State::Inapplicable, State::Elsewhere]),
        }
    }

    pub fn parts(&self) -> impl Iterator<Item = &Part<'a>> {
        self.entries.iter().flat_map(|entry| &entry.parts)
    }
}

impl<'a> Entry<'a> {
    /// An entry is only as good as its worst facet.
    pub fn worst(&self) -> &Part<'a> {
        let worst = self.parts.iter().min_by_key(|part| part.state);
        worst.expect("an entry has at least one target")
    }

    pub fn state(&self) -> State {
        self.worst().state
    }

    /// The tests that reach any facet, sorted.
    pub fn tests(&self) -> Vec<&'a str> {
        let tests = self.parts.iter().flat_map(|part| &part.support.tests);
        let mut tests: Vec<&str> = tests.copied().collect();
        tests.sort_unstable();
        tests.dedup();
        tests
    }
}

impl Part<'_> {
    pub fn weakness(&self) -> Option<Weakness> {
        match self.reason {
            Reason::Weak(weakness) => Some(weakness),
            _ => None,
        }
    }

    /// Whether a test that failed might have given it a better state.
    pub fn has_failed_test(&self) -> bool {
        self.support
            .misses
            .iter()
            .any(|(_, why)| *why == Miss::FailingTest)
    }

    /// Why it has its state. It names no test, so it is the same on every run.
    pub fn explanation(&self) -> String {
        match self.excuse {
            Some(excuse) if self.state == State::Exempt => {
                format!("{}; exempt: {excuse}", self.reason)
            }
            Some(excuse) => excuse.to_owned(),
            None => self.reason.to_string(),
        }
    }
}
