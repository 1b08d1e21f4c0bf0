//! Recipes: scripts with typed holes.

pub mod book;
pub mod matching;
mod param;

use std::ops::Range;

use mcpx_api::RecipeParam as Param;
use mcpx_wire::{Object, Rule, rule};

use self::param::MAX_PARAMS;
pub use self::param::{ParamError, schema};
use crate::holes::{Scan, declarations, scan};
use crate::names::most_alike;
use crate::protocol::position;

/// Refuses a value that a recipe does not declare, or that has the wrong type.
pub const VALUES_FIT: Rule = rule!("recipes.values-fit");

pub struct Recipe<'a> {
    source: &'a str,
    scan: Scan,
    /// The comments before the code.
    pub description: String,
    pub params: Vec<Param>,
}

/// The reason why a recipe cannot run.
#[derive(Debug, thiserror::Error)]
pub enum Defect {
    #[error("it is empty")]
    Empty,
    #[error("line {line}: {source}")]
    Declaration { line: usize, source: ParamError },
    #[error(transparent)]
    Value(#[from] ParamError),
    #[error("line {line}: `@{name}` needs a line `// @param {name}:TYPE`")]
    Undeclared { line: usize, name: String },
    #[error("line {line}: {cause}")]
    Syntax { line: usize, cause: String },
}

/// The reason why a recipe cannot be filled.
#[derive(Debug)]
pub enum FillError {
    Refused(ParamError),
    /// The parameters that have no value and no default.
    Missing(Vec<Param>),
}

impl<'a> Recipe<'a> {
    pub fn parse(source: &'a str) -> Result<Self, Defect> {
        let source = mcpx_wire::strip_bom(source);
        let scan = scan(source);
        let mut params = Vec::<Param>::new();
        for (offset, name, rest) in declarations(source, &scan) {
            let param = match params.iter().any(|known| known.name == name) {
                true => Err(ParamError::Duplicate(name.to_owned())),
                false if params.len() == MAX_PARAMS => Err(ParamError::TooMany),
                false => param::parse(name, rest),
            };
            params.push(param.map_err(|cause| Defect::Declaration {
                line: position(source, offset as u32).0,
                source: cause,
            })?);
        }
        let header = scan.comments.iter();
        let header = header.take_while(|span| scan.code_start.is_none_or(|code| span.start < code));
        let lines = header.flat_map(|span| source[span.clone()].trim_end_matches("*/").lines());
        let lines = lines.map(|line| line.trim().trim_start_matches(['/', '*']).trim());
        let prose = lines.filter(|line| !line.is_empty() && !line.starts_with('@'));
        Ok(Self {
            description: prose.collect::<Vec<_>>().join(" "),
            source,
            scan,
            params,
        })
    }

    /// The script, with each value as JSON in its holes and every line where it was.
    pub fn fill(&self, values: &Object) -> Result<String, FillError> {
        for name in values.keys() {
            let value = values.raw(name).expect("it is a key").to_owned();
            let checked = match self.param(name) {
                Some(param) => param::check(param, &value),
                None => Err(self.undeclared(name)),
            };
            if let Some(cause) = checked.err().filter(|_| VALUES_FIT.is_enforced()) {
                return Err(FillError::Refused(cause));
            }
        }
        let value = |param: &Param| {
            let given = values.raw(&param.name).or(param.default.as_deref());
            given.map(ToOwned::to_owned)
        };
        let mut missing = self.params.clone();
        missing.retain(|param| value(param).is_none());
        if !missing.is_empty() {
            return Err(FillError::Missing(missing));
        }
        let (mut script, mut copied) = (String::new(), 0);
        for (hole, name) in self.holes() {
            let Some(value) = self.param(name).and_then(value) else {
                continue;
            };
            script += &self.source[copied..hole.start];
            copied = hole.end;
            let code = param::code(&value);
            // Bare, `a-@n` could be a decrement, `@n.toFixed()` a fraction, and `() => @o` a block.
            let is_enclosed = script.trim_end().ends_with([':', '(', ',', '=', '['])
                && !self.source[copied..].trim_start().starts_with(['.', '*']);
            // Where semicolons are left out, a bracket would go on with the line before.
            let opens_line = script.trim_end_matches([' ', '\t']).ends_with(['\n', '\r']);
            script += &match code.bytes().next() {
                _ if is_enclosed => code,
                Some(b'[' | b'{') if opens_line => format!("Object({code})"),
                Some(b'"' | b'[' | b't' | b'f' | b'n') => code,
                _ if opens_line && !code.ends_with('n') => format!("Number({code})"),
                _ if opens_line => format!("BigInt({code})"),
                _ => format!("({code})"),
            };
            if script.len() > mcpx_wire::MAX_MESSAGE_BYTES {
                return Err(FillError::Refused(ParamError::TooLarge));
            }
        }
        Ok(script + &self.source[copied..])
    }

    pub fn has_holes(&self) -> bool {
        self.holes().any(|(_, name)| self.param(name).is_some())
    }

    /// The first `@name` up to this offset that no `@param` declares.
    pub fn undeclared_hole(&self, offset: usize) -> Option<&'a str> {
        let holes = self.holes().filter(|(hole, _)| hole.start <= offset);
        let mut names = holes.map(|(_, name)| name);
        names.find(|name| !name.is_empty() && self.param(name).is_none())
    }

    /// Each `@name` in the code, with that name.
    fn holes(&self) -> impl Iterator<Item = (&Range<usize>, &'a str)> {
        let holes = self.scan.holes.iter();
        holes.map(|hole| (hole, &self.source[hole.start + 1..hole.end]))
    }

    fn param(&self, name: &str) -> Option<&Param> {
        self.params.iter().find(|param| param.name == name)
    }

    fn undeclared(&self, name: &str) -> ParamError {
        let mut known = most_alike(name, self.params.iter().map(|param| &*param.name));
        if known.is_empty() {
            known.push("none");
        }
        let (name, known) = (name.to_owned(), known.join(", "));
        ParamError::Undeclared { name, known }
    }
}

#[cfg(test)]
mod tests;
