//! TypeScript declarations of tools, from their schemas. Any name and any schema compiles.

mod schema;
mod text;

use std::collections::{HashMap, HashSet};
use std::fmt::Write;

use mcpx_wire::Object;

use self::schema::{Aliases, Schema, brief};
pub use self::text::member;
use self::text::{comment, string};
use crate::identifier;

pub struct Namespace<'a> {
    pub name: &'a str,
    pub description: Option<&'a str>,
    pub tools: Vec<Tool<'a>>,
}

pub struct Tool<'a> {
    pub name: &'a str,
    /// As its server gave it.
    pub definition: &'a Object,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Spellings {
    /// For a reader, who pays for each token.
    Exact,
    /// For a compiler: `a-b` is also declared as `a_b`, which scripts may write.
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
    format!(
        "declare const tools: Tools;\n{}",
        interface(namespaces, spellings)
    )
}

/// A module that calls the tools through a daemon's `/v1`.
pub fn client(namespaces: &[Namespace<'_>]) -> String {
    include_str!("../../js/client.ts").to_owned() + &interface(namespaces, Spellings::Exact)
}

/// `name({a: string, b?: number})`, with nothing nested.
pub fn signature(name: &str, definition: &Object) -> String {
    let input: Object = definition.get("inputSchema").unwrap_or_default();
    let properties: Object = input.get("properties").unwrap_or_default();
    let required: HashSet<String> = input.get("required").unwrap_or_default();
    let parameters = Vec::from_iter(properties.keys().map(|key| {
        let mark = if required.contains(key) { "" } else { "?" };
        let kind = brief(&properties.get(key).unwrap_or_default());
        format!("{}{mark}: {kind}", member(key))
    }));
    match parameters.join(", ") {
        none if none.is_empty() => format!("{}()", member(name)),
        parameters => format!("{}({{{parameters}}})", member(name)),
    }
}

fn method(tool: &Tool<'_>, aliases: &mut Aliases) -> String {
    const INDENT: &str = "    ";
    let input = tool.definition.get::<Object>("inputSchema");
    let input = input.unwrap_or_default().with("type", "object");
    let required: Vec<String> = input.get("required").unwrap_or_default();
    let may_require = ["$ref", "allOf", "anyOf", "oneOf"].map(|key| input.raw(key).is_some());
    let is_optional = required.is_empty() && !may_require.contains(&true);
    let arguments = Schema::new(&input, aliases).type_text(INDENT);
    let result = match tool.definition.get::<Object>("outputSchema") {
        Some(output) => Schema::new(&output, aliases).type_text(INDENT),
        None => "any".to_owned(),
    };
    format!(
        "{}{INDENT}{}(args{}: {arguments}): Promise<{result}>;\n",
        comment(
            &tool.definition.text("description").unwrap_or_default(),
            INDENT
        ),
        member(tool.name),
        if is_optional { "?" } else { "" },
    )
}

fn other_spellings(namespace: &Namespace<'_>) -> String {
    let mut claimants: HashMap<String, usize> = HashMap::new();
    for tool in &namespace.tools {
        *claimants.entry(identifier(tool.name)).or_default() += 1;
    }
    let mut text = String::new();
    for tool in &namespace.tools {
        let spelt = identifier(tool.name);
        if spelt != tool.name && claimants[&spelt] == 1 {
            let (namespace, name) = (string(namespace.name), string(tool.name));
            let _ = writeln!(text, "    {spelt}: Tools[{namespace}][{name}];");
        }
    }
    text
}

#[cfg(test)]
mod tests;
