//! Recipes: scripts with typed holes.

mod holes;
mod param;

use std::collections::HashSet;

use mcpx_api::RecipeParam as Param;
use mcpx_wire::{Object, Rule};

use self::holes::{Scan, scan};
pub use self::param::schema;

/// Refuses a value that a recipe does not declare, or that has the wrong type.
pub const VALUES_FIT: Rule = Rule("recipes.values-fit");
const MAX_PARAMS: usize = 100;

pub struct Recipe<'a> {
    source: &'a str,
    scan: Scan,
    /// The comments before the code.
    pub description: String,
    pub params: Vec<Param>,
}

/// Why a recipe cannot be filled.
#[derive(Debug)]
pub enum Unfilled {
    Refused(String),
    /// These have no value and no default.
    Missing(Vec<Param>),
}

/// What each `// @param` comment declares: its offset, the name, and the rest.
fn declarations<'a>(
    source: &'a str,
    scan: &Scan,
) -> impl Iterator<Item = (usize, &'a str, &'a str)> {
    scan.comments.iter().filter_map(|range| {
        let text = source[range.clone()].strip_prefix("//")?.trim_start();
        let (name, rest) = param::declared_name(text.strip_prefix("@param")?)?;
        Some((range.start, name, rest))
    })
}

/// The source with an unknown variable in each hole, and everything at the same offset.
pub(crate) fn without_holes(source: &str) -> String {
    let mut code = source.to_owned();
    if source.contains("@param") {
        let scan = scan(source);
        let names: HashSet<_> = declarations(source, &scan).map(|it| it.1).collect();
        for hole in &scan.holes {
            if names.contains(&source[hole.start + 1..hole.end]) {
                code.replace_range(hole.start..=hole.start, "$");
            }
        }
    }
    code
}

impl<'a> Recipe<'a> {
    /// The error starts with the line of the declaration that is wrong.
    pub fn parse(source: &'a str) -> Result<Self, String> {
        let source = source.trim_start_matches('\u{feff}');
        let (scan, mut params) = (scan(source), Vec::<Param>::new());
        for (offset, name, rest) in declarations(source, &scan) {
            let param = match params.iter().any(|it| it.name == name) {
                true => Err(format!("`{name}` is declared twice")),
                false if params.len() == MAX_PARAMS => {
                    Err(format!("a recipe may have {MAX_PARAMS} parameters"))
                }
                false => param::parse(name, rest),
            };
            let line = || source[..offset].matches('\n').count() + 1;
            params.push(param.map_err(|cause| format!("line {}: {cause}", line()))?);
        }
        let header = scan.comments.iter();
        let header = header.take_while(|it| scan.code_start.is_none_or(|code| it.start < code));
        let lines = header.flat_map(|it| source[it.clone()].trim_end_matches("*/").lines());
        let lines = lines.map(|line| line.trim().trim_start_matches(['/', '*']).trim());
        let lines = lines.map(|line| line.strip_prefix("@description").unwrap_or(line).trim());
        let prose = lines.filter(|line| !line.is_empty() && !line.starts_with('@'));
        Ok(Self {
            description: Vec::from_iter(prose).join(" "),
            source,
            scan,
            params,
        })
    }

    /// The script, with each value as JSON in its holes and every line where it was.
    pub fn fill(&self, values: &Object) -> Result<String, Unfilled> {
        for name in values.keys() {
            let value = values.raw(name).expect("it is a key").to_owned();
            let checked = match self.param(name) {
                Some(param) => param::check(param, &value),
                None => Err(self.undeclared(name)),
            };
            if let Some(cause) = checked.err().filter(|_| VALUES_FIT.is_enforced()) {
                return Err(Unfilled::Refused(cause));
            }
        }
        let value = |it: &Param| {
            values
                .raw(&it.name)
                .map(ToOwned::to_owned)
                .or(it.default.clone())
        };
        let missing = Vec::from_iter(self.params.iter().filter(|it| value(it).is_none()).cloned());
        if !missing.is_empty() {
            return Err(Unfilled::Missing(missing));
        }
        let (mut script, mut copied) = (String::new(), 0);
        for hole in &self.scan.holes {
            let name = &self.source[hole.start + 1..hole.end];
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
                return Err(Unfilled::Refused(mcpx_wire::too_large().to_string()));
            }
        }
        Ok(script + &self.source[copied..])
    }

    pub fn has_holes(&self) -> bool {
        let mut holes = self.scan.holes.iter();
        holes.any(|it| self.param(&self.source[it.start + 1..it.end]).is_some())
    }

    /// The first `@name` up to this offset that no `@param` declares.
    pub fn undeclared_hole(&self, offset: usize) -> Option<&'a str> {
        let holes = self.scan.holes.iter().filter(|it| it.start <= offset);
        let mut names = holes.map(|it| &self.source[it.start + 1..it.end]);
        names.find(|name| !name.is_empty() && self.param(name).is_none())
    }

    fn param(&self, name: &str) -> Option<&Param> {
        self.params.iter().find(|param| param.name == name)
    }

    fn undeclared(&self, name: &str) -> String {
        let known = crate::most_alike(name, self.params.iter().map(|it| &*it.name));
        let known = if known.is_empty() {
            "none".to_owned()
        } else {
            known.join(", ")
        };
        format!("`{name}` is not one of its parameters; it has {known}")
    }
}

#[cfg(test)]
mod tests;
