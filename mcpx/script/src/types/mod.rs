//! TypeScript declarations of tools, from their schemas. Any name and any schema compiles.

mod schema;
mod text;

use std::collections::{HashMap, HashSet};
use std::fmt::Write;

use mcpx_wire::{Effect, Object};

use self::schema::{Aliases, brief, type_of};
pub use self::text::member;
use self::text::{comment, string};
use crate::names::identifier;

/// The declarations of a script's globals, except `tools`, which [`global`] declares.
pub const GLOBALS: &str = include_str!("../../js/globals.d.ts");

pub struct Namespace<'a> {
    pub name: &'a str,
    pub description: Option<&'a str>,
    pub tools: Vec<Tool<'a>>,
}

pub struct Tool<'a> {
    pub name: &'a str,
    /// The tool as its server listed it.
    pub definition: &'a Object,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Spellings {
    /// Only the real names, for a reader who pays for each token.
    Exact,
    /// Also `a_b` for `a-b`, for a compiler, since scripts may write that.
    All,
}

/// `interface Tools { … }`, and the types that it names.
pub fn interface(namespaces: &[Namespace<'_>], spellings: Spellings) -> String {
    let (mut text, mut aliases) = ("interface Tools {\n".to_owned(), Aliases::default());
    for namespace in namespaces {
        text += &comment(namespace.description.unwrap_or_default(), "  ");
        let _ = writeln!(text, "  {}: {{", member(namespace.name));
        for tool in &namespace.tools {
            text += &method(tool, &mut aliases);
        }
        if spellings == Spellings::All {
            text += &other_spellings(namespace);
        }
        text += "  };\n";
    }
    text + "}\n" + &aliases.declarations
}

/// The interface, and the global that has it.
pub fn global(namespaces: &[Namespace<'_>], spellings: Spellings) -> String {
    "declare const tools: Tools;\n".to_owned() + &interface(namespaces, spellings)
}

/// A module that calls the tools through a daemon's `/v1`.
pub fn client(namespaces: &[Namespace<'_>]) -> String {
    include_str!("../../js/client.ts").to_owned() + &interface(namespaces, Spellings::Exact)
}

/// `name({a: string, b?: number})`, with nothing nested.
pub fn signature(name: &str, definition: &Object) -> String {
    format!("{}({})", member(name), parameters(definition, usize::MAX))
}

/// What is between a signature's parentheses. If that is over `room` bytes, it has the parameters
/// that fit, the required ones first, and then `…`.
pub fn parameters(definition: &Object, room: usize) -> String {
    let input: Object = definition.get("inputSchema").unwrap_or_default();
    let properties: Object = input.get("properties").unwrap_or_default();
    let required: HashSet<String> = input.get("required").unwrap_or_default();
    let declare = |key: &String| {
        let mark = if required.contains(key) { "" } else { "?" };
        let kind = brief(&properties.get(key).unwrap_or_default());
        format!("{}{mark}: {kind}", member(key))
    };
    let mut keys: Vec<_> = properties.keys().collect();
    let all: Vec<_> = keys.iter().copied().map(declare).collect();
    match all.join(", ") {
        none if none.is_empty() => return none,
        all if all.len() + "{}".len() <= room => return format!("{{{all}}}"),
        _ => {}
    }
    keys.sort_by_key(|key| !required.contains(*key));
    let mut text = "{".to_owned();
    for parameter in keys.into_iter().map(declare) {
        if text.len() + parameter.len() + ", …}".len() <= room {
            text.extend([&parameter, ", "]);
        }
    }
    text + "…}"
}

fn method(tool: &Tool<'_>, aliases: &mut Aliases) -> String {
    const INDENT: &str = "    ";
    let input = tool.definition.get::<Object>("inputSchema");
    let input = input.unwrap_or_default().with("type", "object");
    let required: Vec<String> = input.get("required").unwrap_or_default();
    let may_require = ["$ref", "allOf", "anyOf", "oneOf"].map(|key| input.raw(key).is_some());
    let is_optional = required.is_empty() && !may_require.contains(&true);
    let arguments = type_of(&input, aliases, INDENT);
    let result = match tool.definition.get::<Object>("outputSchema") {
        Some(output) => type_of(&output, aliases, INDENT),
        None => "any".to_owned(),
    };
    let description = tool.definition.text("description").unwrap_or_default();
    let description = format!("{} {description}", Effect::of(tool.definition).mark());
    let (doc, name) = (comment(&description, INDENT), member(tool.name));
    let mark = if is_optional { "?" } else { "" };
    format!("{doc}{INDENT}{name}(args{mark}: {arguments}): Promise<{result}>;\n")
}

fn other_spellings(namespace: &Namespace<'_>) -> String {
    let mut uses: HashMap<String, usize> = HashMap::new();
    for tool in &namespace.tools {
        *uses.entry(identifier(tool.name)).or_default() += 1;
    }
    let mut text = String::new();
    for tool in &namespace.tools {
        let alias = identifier(tool.name);
        if alias != tool.name && uses[&alias] == 1 {
            let (namespace, name) = (string(namespace.name), string(tool.name));
            let _ = writeln!(text, "    {alias}: Tools[{namespace}][{name}];");
        }
    }
    text
}

#[cfg(test)]
mod tests;
