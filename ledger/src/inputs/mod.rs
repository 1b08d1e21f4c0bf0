//! The entries that a built subject shows without being run: fields, variants and variables.

mod binary;
mod source;
mod types;

use std::collections::BTreeMap;
use std::path::Path;

use self::binary::Binary;
use self::source::Source;
use self::types::Types;
use crate::error::Result;
use crate::format::{Declared, Location, Registry};
use crate::policy::Workspace;

#[derive(Default)]
pub struct Inputs {
    pub registry: Registry,
    /// The name of each input type, by the key that its hooks give.
    pub names: BTreeMap<u64, String>,
    /// For each subject, whether it parses a command line or declares entries.
    pub can_be_asked: Vec<bool>,
    /// Whether a subject serves an axum router.
    pub has_router: bool,
    types: Types,
    source: Source,
}

impl Inputs {
    pub fn read<'a>(
        workspace: &Workspace,
        subjects: impl IntoIterator<Item = &'a Path>,
    ) -> Result<Self> {
        let source = Source::scan(&workspace.root);
        let (mut inputs, mut types) = (Self::default(), Types::default());
        for path in subjects {
            let binary = Binary::read(path)?;
            inputs
                .can_be_asked
                .push(binary.holds("COVERAGE_LEDGER_REGISTRY"));
            inputs.has_router |= binary.holds("COVERAGE_LEDGER_ANSWERS");
            types.add(&binary);
            let is_hooked = binary.holds("COVERAGE_LEDGER_PLAN");
            let is_compiled_in =
                |name: &str, file: &str| is_hooked && binary.holds(file) && binary.holds(name);
            for (name, location) in &source.variables {
                if is_compiled_in(name, &location.file) {
                    let declared = Declared {
                        location: Some(location.clone()),
                        ..Declared::default()
                    };
                    inputs.registry.add(format!("env:{name}"), declared);
                }
            }
        }
        inputs.names = types.names(&workspace.config.inputs)?;
        for (id, declared) in types.entries(&inputs.names, &source) {
            inputs.registry.add(id, declared);
        }
        Ok(Self {
            types,
            source,
            ..inputs
        })
    }

    /// The types that `inputs` might name: no other type holds them, and they have entries.
    pub fn proposals(&self) -> Vec<String> {
        self.types.proposals(&self.names)
    }

    /// The entries of a table are all declared on one line. Each moves to the one place where its name
    /// is written, among the files that are its subject's `own`.
    pub fn locate_rows(&self, registry: &mut Registry, is_own: impl Fn(&str) -> bool) {
        let mut counts: BTreeMap<Location, usize> = BTreeMap::new();
        for location in registry.entries.values().flat_map(|it| it.location.clone()) {
            *counts.entry(location).or_default() += 1;
        }
        for (id, declared) in &mut registry.entries {
            let (_, name) = id.split_once(':').unwrap_or_default();
            let is_shared = declared.location.as_ref().is_some_and(|it| counts[it] > 1);
            let mut places = self
                .source
                .places_of(name)
                .iter()
                .filter(|it| is_own(&it.file));
            if let (true, Some(place), None) = (is_shared, places.next(), places.next()) {
                declared.location = Some(place.clone());
            }
        }
    }
}
