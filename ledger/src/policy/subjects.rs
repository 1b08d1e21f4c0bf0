//! Which binaries of the workspace are under guard, and what Cargo needs to build them.

use std::collections::BTreeSet;

use cargo_metadata::semver::VersionReq;
use cargo_metadata::{Dependency, DependencyKind, Package, Target};
use wildmatch::WildMatch;

use super::Workspace;
use crate::error::{Error, Result};

/// A binary under guard.
#[derive(Clone, Copy)]
pub struct Binary<'a> {
    pub package: &'a Package,
    target: &'a Target,
    /// The names of another's commands and flags start with its own.
    pub is_main: bool,
    /// Whether the build must yield it. One that nobody named may lack its `required-features`.
    pub is_required: bool,
}

impl<'a> Binary<'a> {
    pub fn name(&self) -> &'a str {
        &self.target.name
    }

    fn has_integration_tests(&self) -> bool {
        self.package.targets.iter().any(Target::is_test)
    }
}

impl Workspace {
    /// The main one first, if there is one.
    pub fn subjects(&self) -> Result<Vec<Binary<'_>>> {
        let all = Vec::from_iter(self.packages.iter().flat_map(|package| {
            let targets = package.targets.iter().filter(|target| target.is_bin());
            targets.map(move |target| Binary {
                package,
                target,
                is_main: false,
                is_required: false,
            })
        }));
        let mut subjects = match &self.config.subject {
            Some(names) => named(&all, names.as_slice())?,
            None => self.tested(all),
        };
        subjects.retain(|it| self.is_chosen(it.package));
        subjects.sort_by_key(|it| !it.is_main);
        match &mut subjects[..] {
            [] => Err(Error::Usage(
                "there is no binary to guard: the ledger needs a package with a binary, and with \
                 integration tests that run it"
                    .into(),
            )),
            [only] => {
                only.is_required = true;
                Ok(subjects)
            }
            _ => Ok(subjects),
        }
    }

    /// The choice of packages plays no part, so that an entry has one name in every run.
    fn tested<'a>(&self, mut binaries: Vec<Binary<'a>>) -> Vec<Binary<'a>> {
        if binaries.len() > 1 {
            binaries.retain(Binary::has_integration_tests);
        }
        let signs: [&dyn Fn(&Binary<'_>) -> bool; 3] = [
            &|it| it.package.default_run.as_deref() == Some(it.name()),
            &|it| it.package.name.as_str() == it.name(),
            &|_| true,
        ];
        let main = signs.iter().find_map(|has_sign| {
            let mut found =
                Vec::from_iter((0..binaries.len()).filter(|it| has_sign(&binaries[*it])));
            if found.len() > 1 {
                let root = self.root.join("Cargo.toml");
                found.retain(|it| binaries[*it].package.manifest_path == root);
            }
            (found.len() == 1).then(|| found[0])
        });
        if let Some(main) = main {
            (binaries[main].is_main, binaries[main].is_required) = (true, true);
        }
        binaries
    }

    fn is_chosen(&self, package: &Package) -> bool {
        let args = &self.config.cargo_args;
        let names_it = |spec: &String| {
            let name = spec.split('@').next().unwrap_or_default();
            WildMatch::new(name).matches(&package.name) || *spec == package.id.repr
        };
        !args.excluded.iter().any(names_it)
            && (args.is_whole_workspace
                || args.packages.is_empty()
                || args.packages.iter().any(names_it))
    }

    /// Cargo's options, with what more it takes to build the subjects.
    pub fn build_args(&self) -> Result<Vec<String>> {
        let (subjects, given) = (self.subjects()?, &self.config.cargo_args);
        let mut args = given.choice();
        let mut packages = BTreeSet::from_iter(&self.default_members);
        packages.extend(subjects.iter().map(|it| &it.package.id.repr));
        if args.is_empty() && packages.len() > self.default_members.len() {
            args.extend(packages.iter().map(|id| format!("--package={id}")));
        }
        args.extend(given.build.iter().cloned());
        for subject in subjects.iter().filter(|it| it.is_required) {
            args.extend(subject.target.required_features.iter().map(|feature| {
                match feature.contains('/') {
                    true => format!("--features={feature}"),
                    false => format!("--features={}/{feature}", subject.package.name),
                }
            }));
        }
        Ok(args)
    }

    /// The packages that `is_root` takes, and the members that they depend on.
    fn closure(&self, is_root: impl Fn(&Package) -> bool) -> Vec<&Package> {
        let mut queue = Vec::from_iter(self.packages.iter().filter(|it| is_root(it)));
        let mut found: Vec<&Package> = Vec::new();
        while let Some(package) = queue.pop() {
            if found.iter().all(|it| it.id != package.id) {
                found.push(package);
                let is_needed = |it: &&Package| dependencies(package).any(|on| on.name == *it.name);
                queue.extend(self.packages.iter().filter(is_needed));
            }
        }
        found
    }

    /// Tells whether a file, named from the root, is of this package or of a member that it needs.
    pub fn files_of(&self, package_id: &str) -> impl Fn(&str) -> bool {
        let own = self.closure(|it| it.id.repr == package_id);
        move |file| {
            let path = self.root.join(file);
            let holds_it = |it: &&Package| path.starts_with(it.manifest_path.with_file_name(""));
            let holders = self.packages.iter().filter(holds_it);
            let nearest = holders.max_by_key(|it| it.manifest_path.as_str().len());
            nearest.is_some_and(|nearest| own.iter().any(|it| it.id == nearest.id))
        }
    }

    /// Each of the subjects' own packages that depends on `library`, with the versions that it asks for.
    pub fn requirements_on(&self, library: &str) -> Result<Vec<(&str, &VersionReq)>> {
        let subjects = self.subjects()?;
        let mut found = Vec::new();
        for package in self.closure(|it| subjects.iter().any(|one| one.package.id == it.id)) {
            let named = dependencies(package).filter(|it| it.name == library);
            found.extend(named.map(|it| (package.name.as_str(), &it.req)));
        }
        Ok(found)
    }
}

fn dependencies(package: &Package) -> impl Iterator<Item = &Dependency> {
    let all = package.dependencies.iter();
    all.filter(|it| it.kind == DependencyKind::Normal)
}

fn named<'a>(all: &[Binary<'a>], names: &[String]) -> Result<Vec<Binary<'a>>> {
    let find = |(index, name): (usize, &String)| {
        let found = all.iter().find(|it| it.name() == name).ok_or_else(|| {
            Error::Usage(format!(
                "`subject` names {name}, which is none of this workspace's binaries: {}",
                Vec::from_iter(all.iter().map(Binary::name)).join(", ")
            ))
        })?;
        Ok(Binary {
            is_main: index == 0,
            is_required: true,
            ..*found
        })
    };
    names.iter().enumerate().map(find).collect()
}
