//! Which types are inputs, what each is called, and the entries that they have.

use std::collections::{BTreeMap, BTreeSet};

use super::binary::{Binary, Description, Instance};
use super::source::Source;
use crate::error::{Error, Result};
use crate::format::{Declared, summary};

/// All that the subjects can deserialize by a derive.
#[derive(Default)]
pub(super) struct Types {
    descriptions: BTreeMap<u64, Description>,
    instances: BTreeSet<Instance>,
    extractors: BTreeSet<String>,
}

impl Types {
    pub(super) fn add(&mut self, binary: &Binary) {
        self.descriptions
            .extend(binary.descriptions().map(|it| (it.key, it)));
        // Debug information also names the types of code that was dropped.
        let is_described = |it: &Instance| self.descriptions.contains_key(&it.key);
        let instances = Vec::from_iter(binary.instances().filter(is_described));
        self.instances.extend(instances);
        self.extractors
            .extend(binary.extractors().map(str::to_owned));
    }

    /// The input types by their keys: those that `named` names or an extractor reads, and all that
    /// they hold. Each has the shortest end of its path that no other input type shares.
    pub(super) fn names(&self, named: &[String]) -> Result<BTreeMap<u64, String>> {
        let mut roots = Vec::new();
        for name in named {
            let before = roots.len();
            roots.extend(self.instances.iter().filter(|it| ends_with(path(it), name)));
            if roots.len() == before {
                return Err(Error::Usage(format!(
                    "`inputs` names {name}, and no subject reads a type of that name that derives \
                     Deserialize in this workspace"
                )));
            }
        }
        roots.extend(self.extractors.iter().flat_map(|it| self.named_in(it)));
        let inputs = self.closure(roots);
        let paths = BTreeSet::from_iter(inputs.iter().map(|it| path(it)));
        let names = inputs.iter().map(|it| (it.key, shortest(path(it), &paths)));
        Ok(names.collect())
    }

    fn named_in(&self, text: &str) -> impl Iterator<Item = &Instance> {
        self.instances.iter().filter(|it| mentions(text, &it.name))
    }

    fn closure<'a>(&'a self, mut queue: Vec<&'a Instance>) -> BTreeSet<&'a Instance> {
        let mut found = BTreeSet::new();
        while let Some(instance) = queue.pop() {
            if found.insert(instance) {
                queue.extend(self.named_in(&instance.held));
            }
        }
        found
    }

    /// The types that are no inputs yet, that no other holds, and that would add entries.
    pub(super) fn proposals(&self, inputs: &BTreeMap<u64, String>) -> Vec<String> {
        let is_held = |it: &Instance| {
            let mut others = self.instances.iter().filter(|other| other.key != it.key);
            others.any(|other| mentions(&other.held, &it.name))
        };
        let adds_entries = |it: &&Instance| {
            !inputs.contains_key(&it.key) && !self.descriptions[&it.key].members.is_empty()
        };
        let paths = BTreeSet::from_iter(self.instances.iter().map(path));
        let roots = self.instances.iter().filter(|it| !is_held(it));
        let useful = roots.filter(|it| self.closure(vec![it]).iter().any(adds_entries));
        Vec::from_iter(BTreeSet::from_iter(
            useful.map(|it| shortest(path(it), &paths)),
        ))
    }

    pub(super) fn entries<'a>(
        &'a self,
        inputs: &'a BTreeMap<u64, String>,
        source: &'a Source,
    ) -> impl Iterator<Item = (String, Declared)> {
        inputs.iter().flat_map(move |(key, name)| {
            let described = &self.descriptions[key];
            described.members.iter().filter_map(move |member| {
                let is_variant = member.name.starts_with('=');
                let kind = if is_variant { "value" } else { "field" };
                let declared = Declared {
                    help: summary(&member.docs),
                    location: Some(member.location.clone()).filter(|it| !it.file.starts_with('/')),
                    ..Declared::default()
                };
                let is_default = is_variant && source.is_default(&described.ident, &member.ident);
                (!is_default).then(|| (format!("{kind}:{name}{}", member.name), declared))
            })
        })
    }
}

/// Without its generic arguments.
fn path(instance: &Instance) -> &str {
    instance.name.split('<').next().unwrap_or_default()
}

fn ends_with(path: &str, end: &str) -> bool {
    (path.strip_suffix(end)).is_some_and(|start| start.is_empty() || start.ends_with("::"))
}

fn shortest(path: &str, all: &BTreeSet<&str>) -> String {
    let mut ends = path.rmatch_indices("::").map(|(at, _)| &path[at + 2..]);
    let is_unique = |end: &&str| all.iter().filter(|other| ends_with(other, end)).count() == 1;
    ends.find(is_unique).unwrap_or(path).to_owned()
}

/// Whether `text` has the type `name`, and not just one whose name starts or ends alike.
fn mentions(text: &str, name: &str) -> bool {
    let is_in_name = |character: char| character.is_alphanumeric() || "_:".contains(character);
    text.match_indices(name).any(|(at, _)| {
        !text[..at].ends_with(is_in_name) && !text[at + name.len()..].starts_with(is_in_name)
    })
}

#[cfg(test)]
mod tests {
    use super::{mentions, shortest};

    #[test]
    fn a_name_is_as_short_as_it_can_be() {
        let all = ["app::a::Params", "app::b::Params", "app::MyParams"].into();
        assert_eq!(shortest("app::a::Params", &all), "a::Params");
        assert_eq!(shortest("app::MyParams", &all), "MyParams");
    }

    #[test]
    fn a_longer_name_is_another_type() {
        assert!(mentions("Vec<app::Note>, u8", "app::Note"));
        assert!(!mentions(
            "app::Notes, my_app::Note, app::Note::Id",
            "app::Note"
        ));
    }
}
