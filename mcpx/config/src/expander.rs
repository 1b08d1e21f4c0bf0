//! Expands the strings of one entry for one caller.

use std::cell::{Cell, RefCell};
use std::path::{Path, PathBuf};

use mcpx_wire::{Rule, rule};

use crate::config_file::{ConfigFile, Owner};
use crate::env_file;
use crate::environment::{Lookup, steers_programs};
use crate::fault::Fault;
use crate::server::Server;
use crate::variables::{self, Pairs, VariableError, WORKSPACE, WORKSPACE_NAME};

/// Takes no variable that steers what a program loads from an `envFile` in the caller's project.
pub(crate) const PROJECT_STEERS_NOTHING: Rule = rule!("env.project-steers-nothing");

pub(crate) struct Expander<'a> {
    file: &'a ConfigFile,
    lookup: &'a Lookup,
    /// What the entry's `envFile` holds.
    from_files: RefCell<Pairs>,
    /// The variable for lack of which an expansion failed.
    missing: RefCell<Option<String>>,
    has_asked: Cell<bool>,
}

impl<'a> Expander<'a> {
    pub(crate) fn new(file: &'a ConfigFile, lookup: &'a Lookup) -> Self {
        Self {
            file,
            lookup,
            from_files: RefCell::default(),
            missing: RefCell::default(),
            has_asked: Cell::default(),
        }
    }

    pub(crate) fn expand(&self, text: &str) -> Result<String, VariableError> {
        let expanded = variables::expand_with(text, |name| {
            self.has_asked.set(true);
            let as_text = |path: &Path| path.to_str().map(str::to_owned);
            match name {
                WORKSPACE => as_text(&self.workspace()?),
                WORKSPACE_NAME => as_text(Path::new(self.workspace()?.file_name()?)),
                _ => self.variable(name),
            }
        });
        match &expanded {
            Err(VariableError::Unset(name)) if name == WORKSPACE || name == WORKSPACE_NAME => {
                return Err(VariableError::NoProject(name.clone()));
            }
            Err(VariableError::Unset(name)) => *self.missing.borrow_mut() = Some(name.clone()),
            _ => {}
        }
        expanded
    }

    pub(crate) fn used_by(&self, text: &str) -> Pairs {
        variables::used_by(text, |name| self.variable(name))
    }

    pub(crate) fn variable(&self, name: &str) -> Option<String> {
        self.lookup.variable(name).or_else(|| {
            let pairs = self.from_files.borrow();
            let found = pairs.iter().rfind(|(own, _)| own == name);
            found.map(|(_, value)| value.clone())
        })
    }

    pub(crate) fn workspace(&self) -> Option<PathBuf> {
        self.has_asked.set(true);
        self.lookup.workspace(self.file)
    }

    /// Reads an `envFile`, whose variables later expansions fall back on.
    pub(crate) fn read_file(&self, written: &str) -> Result<(), Fault> {
        let path = self.file.base.join(self.expand(written)?);
        self.lookup.watch(&path);
        // The user's entry names a file of whichever project calls, which may have none, or be a clone.
        let is_callers = self.file.owner == Owner::User && written.contains(WORKSPACE);
        if is_callers && !path.exists() {
            return Ok(());
        }
        let mut pairs = env_file::read(&path)?;
        pairs.retain(|(name, _)| {
            !PROJECT_STEERS_NOTHING.refuses(is_callers && steers_programs(name))
        });
        self.from_files.borrow_mut().extend(pairs);
        Ok(())
    }

    /// A program's variables: those that `globs` pass on, its files', and its own. The last wins.
    pub(crate) fn program_variables(&self, globs: &[String], own: Pairs) -> Pairs {
        self.has_asked.update(|asked| asked || !globs.is_empty());
        let passed = globs.iter().flat_map(|glob| self.lookup.matching(glob));
        [passed.collect(), self.from_files.borrow().clone(), own].concat()
    }

    /// Tells the server what its entry needed, and starts afresh for the next.
    pub(crate) fn finish(&self, server: &mut Server) {
        self.from_files.take();
        server.missing_variable = self.missing.take().filter(|_| server.launch.is_err());
        server.depends_on_caller = self.has_asked.take();
    }
}
