//! The operations of a document that a declaration selects, each with its name and its tool.

use std::collections::HashMap;

use mcpx_config::Api;
use mcpx_wire::Object;
use mcpx_wire::value::{items, members, text};
use serde_json::Value;

use super::SELECTION;
use super::document::Document;
use super::error::{OperationError, SpecError};
use super::operation::{Operation, Reader, SpecOperation};
use super::schema::Schemas;

/// What the schemas of all tools may take together, and the least and most that one tool gets.
const INPUT_BYTES: (usize, usize, usize) = (16 << 20, 1 << 10, 64 << 10);
const OUTPUT_BYTES: (usize, usize, usize) = (8 << 20, 256, 16 << 10);

#[derive(Default)]
pub struct Catalog {
    pub tools: Vec<Object>,
    /// Warnings about the parts of the spec that cannot be used.
    pub warnings: Vec<String>,
    /// The operations that only `methods` keeps out, each with its method.
    pub withheld: Vec<(String, &'static str)>,
    pub(super) operations: Vec<Operation>,
}

impl Catalog {
    pub(super) fn of(document: &Document, config: &Api) -> Result<Self, SpecError> {
        let schemes = document.schemes();
        let mut named = config.credentials.iter().flat_map(|(name, _)| name);
        if let Some(name) = named.find(|name| schemes[name].is_null()) {
            let known = members(schemes).map(|(name, _)| name.clone()).collect();
            return Err(SpecError::UnknownScheme(name.clone(), known));
        }
        let mut catalog = Self {
            warnings: document.warnings.clone(),
            ..Self::default()
        };
        let mut chosen = catalog.find_all(document);
        chosen.retain(|found| {
            let tags = items(&found.operation["tags"]);
            let mut labels: Vec<_> = tags.map(|tag| format!("tag:{}", text(tag))).collect();
            labels.extend([found.name.clone(), found.path.to_owned()]);
            let is_selected = config.selects(&labels);
            let is_allowed = config.methods.contains(&found.method);
            if is_selected && !is_allowed {
                catalog.withheld.push((found.name.clone(), found.method));
            }
            !SELECTION.refuses(!is_selected || !is_allowed)
        });
        let share = |(all, least, most): (usize, usize, usize)| {
            (all / chosen.len().max(1)).clamp(least, most)
        };
        let mut reader = Reader {
            document,
            config,
            inputs: Schemas::new(document, true, share(INPUT_BYTES)),
            outputs: Schemas::new(document, false, share(OUTPUT_BYTES)),
        };
        for written in &chosen {
            match reader.read(written) {
                Ok((operation, tool)) => {
                    catalog.operations.push(operation);
                    catalog.tools.push(tool);
                }
                Err(cause) => catalog.leave_out(&written.name, &cause),
            }
        }
        Ok(catalog)
    }

    fn leave_out(&mut self, what: &str, cause: &OperationError) {
        self.warnings.push(format!("left out `{what}`: {cause}"));
    }

    /// Finds and names every operation. Names are given before any filter, so that none changes
    /// with one.
    fn find_all<'a>(&mut self, document: &'a Document) -> Vec<SpecOperation<'a>> {
        let mut all = Vec::new();
        let paths = members(&document.root["paths"]);
        for (path, item) in paths.filter(|(path, _)| !path.starts_with("x-")) {
            let resolved = document.resolve(item);
            let Ok(item) = resolved.inspect_err(|cause| self.leave_out(path, cause)) else {
                continue;
            };
            for (method, _) in members(&item["additionalOperations"]) {
                self.leave_out(&format!("{method} {path}"), &OperationError::UnknownMethod);
            }
            let is_described = |method: &&str| !item[method].is_null();
            for method in Api::METHODS.into_iter().filter(is_described) {
                match document.resolve(&item[method]) {
                    Ok(operation @ Value::Object(_)) => all.push(SpecOperation {
                        name: text(&operation["operationId"]).trim().to_owned(),
                        method,
                        path,
                        item,
                        operation,
                    }),
                    other => {
                        let cause = other.err().unwrap_or(OperationError::NotAnObject);
                        self.leave_out(&format!("{method} {path}"), &cause);
                    }
                }
            }
        }
        let mut taken = Names::default();
        let needs_name =
            |found: &&mut SpecOperation<'_>| found.name.is_empty() || !taken.take(&found.name);
        for written in all.iter_mut().filter(needs_name).collect::<Vec<_>>() {
            if written.name.is_empty() {
                let words = written.path.split(|c: char| !c.is_ascii_alphanumeric());
                let mut words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
                words.insert(0, written.method);
                written.name = words.join("_");
            }
            written.name = taken.unique(&written.name);
        }
        all
    }
}

/// The names that are taken, each with the number to try next after it.
#[derive(Default)]
pub(super) struct Names(HashMap<String, usize>);

impl Names {
    /// Takes a name, and says whether it was free.
    pub(super) fn take(&mut self, name: &str) -> bool {
        !self.0.contains_key(name) && self.0.insert(name.to_owned(), 2).is_none()
    }

    /// Takes the name `stem`, with a number if that is taken.
    pub(super) fn unique(&mut self, stem: &str) -> String {
        let mut name = stem.to_owned();
        while !self.take(&name) {
            let number = self.0.get_mut(stem).expect("it is taken");
            name = format!("{stem}_{number}");
            *number += 1;
        }
        name
    }
}
