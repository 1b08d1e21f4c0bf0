//! What the configuration adds to a registry, and takes from it.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;

use wildmatch::WildMatch;

use super::config::{Config, NeverHollow};
use super::{Workspace, findings, sentences};
use crate::error::{Error, Result};
use crate::format::{Registry, kind_of};

/// The kinds that `level` and `kinds` may name, whether or not the subject has entries of them.
const USUAL_KINDS: [&str; 11] = [
    "arg",
    "cli",
    "env",
    "field",
    "flag",
    "op",
    "promise",
    "requirement",
    "rule",
    "setting",
    "value",
];

impl Workspace {
    /// Whether `kinds` lets entries of this kind in.
    pub fn guards(&self, kind: &str) -> bool {
        let kinds = self.config.kinds.as_ref();
        kinds.is_none_or(|kinds| kinds.iter().any(|it| it == kind))
    }

    pub fn is_per_command(&self, id: &str) -> bool {
        let mut globs = self.config.per_command.iter();
        globs.any(|glob| WildMatch::new(glob).matches(id))
    }

    /// Changes whenever a run would record differently for the same binaries.
    pub fn policy(&self) -> Result<String> {
        let Config {
            sweeps,
            never_hollow,
            refusing,
            reporters,
            subject,
            inputs,
            kinds,
            per_command,
            ..
        } = &self.config;
        let mut written = Registry::default();
        self.add_written(&mut written)?;
        let mut hasher = DefaultHasher::new();
        let entries = (subject, inputs, kinds, per_command, written);
        format!("{sweeps:?} {never_hollow:?} {refusing:?} {reporters:?} {entries:?}")
            .hash(&mut hasher);
        Ok(format!("{:x}", hasher.finish()))
    }

    fn add_written(&self, registry: &mut Registry) -> Result<()> {
        for path in &self.config.sentences {
            sentences::add_sentences(&self.base.join(path), registry)?;
        }
        let mut path = self.config.findings.iter();
        path.try_for_each(|path| findings::add_findings(&self.base.join(path), registry))?;
        for location in registry
            .entries
            .values_mut()
            .flat_map(|it| &mut it.location)
        {
            if let Ok(relative) = Path::new(&location.file).strip_prefix(&self.root) {
                location.file = relative.to_string_lossy().into_owned();
            }
        }
        Ok(())
    }

    /// Applies the configuration to the subjects' own entries. With `may_lack_ops`, the tests that
    /// start a router have not all run.
    pub fn complete(&self, registry: &mut Registry, may_lack_ops: bool) -> Result<()> {
        self.refuse_unknown_kinds(registry)?;
        registry.entries.retain(|id, _| self.guards(kind_of(id)));
        self.add_written(registry)?;
        // After a typo the real entry would be hollowed, so this cannot wait for the guard.
        let named = |registry: &Registry, key: &str, glob: &str| {
            let ids = Vec::from_iter(registry.matching(glob).map(str::to_owned));
            match ids.is_empty() && !(may_lack_ops && glob.starts_with("op:")) {
                true => Err(Error::Usage(format!(
                    "`{key}` names {glob}, which matches no entry"
                ))),
                false => Ok(ids),
            }
        };
        for NeverHollow { entry, reason } in &self.config.never_hollow {
            for id in named(registry, "never-hollow", entry)? {
                let declared = registry.entries.entry(id).or_default();
                declared.never_hollow = Some(reason.trim().to_owned());
            }
        }
        for glob in &self.config.refusing {
            for id in named(registry, "refusing", glob)? {
                registry.entries.entry(id).or_default().refusing = true;
            }
        }
        for glob in &self.config.per_command {
            let ids = named(registry, "per-command", glob)?;
            if ids.iter().all(|id| registry.entries[id].is_whole(id)) {
                return Err(Error::Usage(format!(
                    "`per-command` names {glob}, which is no global flag"
                )));
            }
        }
        Ok(())
    }

    fn refuse_unknown_kinds(&self, registry: &Registry) -> Result<()> {
        let is_unknown = |kind: &&String| {
            !USUAL_KINDS.contains(&kind.as_str())
                && registry.entries.keys().all(|id| kind_of(id) != *kind)
        };
        if let Some(kind) = self.config.kinds.iter().flatten().find(is_unknown) {
            return Err(Error::Usage(format!(
                "`kinds` names `{kind}`, which is not the kind of an entry"
            )));
        }
        match self.config.level.by_kind.keys().find(is_unknown) {
            Some(kind) => Err(Error::Usage(format!(
                "`level` names `{kind}`, which is neither `default` nor the kind of an entry"
            ))),
            None => Ok(()),
        }
    }
}
