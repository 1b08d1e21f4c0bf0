//! The help of one tool: its description, its arguments, and an example of a call.

use mcpx_config::setting;
use mcpx_script::reference::Resolver;
use mcpx_wire::Object;
use serde_json::{Value, json};

use crate::arguments;
use crate::output::{self, shell_word};
use crate::schema::{Parameter, Schema};

/// How deep the value of an example nests, and how many members each level has.
const MAX_SAMPLE_DEPTH: usize = 3;
const MAX_SAMPLE_MEMBERS: usize = 12;

/// The help of a tool, which `name` names as `NS.TOOL`.
pub(crate) fn render(name: &str, tool: &Object) -> String {
    let root: Value = tool.get("inputSchema").unwrap_or_default();
    let resolver = Resolver::new(&root);
    let schema = Schema::root(&resolver);
    let (command, parameters) = (
        format!("mcpx call {}", shell_word(name)),
        schema.parameters(),
    );
    let mut text = tool.text("description").unwrap_or_default();
    text = format!("{}\n\nUsage: {command} [KEY=VALUE]...\n\n", text.trim());
    if !parameters.is_empty() {
        let rows = output::table(parameters.iter().map(cells));
        text += &format!("Arguments:\n{rows}\n");
    }
    let words = example(&schema).into_iter().map(|word| format!(" {word}"));
    text += &format!("Example:\n  {command}{}\n\n", words.collect::<String>());
    text += "KEY=@FILE reads a file, KEY:=JSON takes JSON, and `mcpx help call` lists the flags.\n";
    output::inert(text.trim_start())
}

fn cells(parameter: &Parameter<'_>) -> [String; 4] {
    let schema = &parameter.schema;
    let description = schema.keyword("description").find_map(Value::as_str);
    let words = description.unwrap_or_default().split_whitespace();
    let mut notes: Vec<_> = words.map(str::to_owned).collect();
    let choices = schema.items().as_ref().unwrap_or(schema).choices();
    if !choices.is_empty() {
        let choices = output::join(choices.into_iter().map(setting::format), ", ");
        notes.push(format!("[possible values: {choices}]"));
    }
    let default = schema.keyword("default").find(|value| !value.is_null());
    notes.extend(default.map(|value| format!("[default: {value}]")));
    let kind = match (schema.items(), schema.types()) {
        (Some(items), _) if !items.types().is_empty() => {
            format!("array of {}", items.types().join(" or "))
        }
        (_, types) if types.is_empty() => "any".to_owned(),
        (_, types) => types.join(" or "),
    };
    let need = if parameter.is_required {
        "required"
    } else {
        ""
    };
    let key = format!("  {}", parameter.key);
    [key, kind, need.to_owned(), notes.join(" ")]
}

/// The words of a call, quoted for a shell.
fn example(schema: &Schema<'_>) -> Vec<String> {
    let word = |Parameter { key, schema, .. }: Parameter<'_>| {
        let value = sample(&schema, 1);
        let (sign, text) = arguments::spell(&value, &schema);
        format!("{}{sign}{}", shell_word(&key), shell_word(&text))
    };
    shown_members(schema).map(word).collect()
}

/// The required members or, if there are none, the first.
fn shown_members<'a>(schema: &Schema<'a>) -> impl Iterator<Item = Parameter<'a>> + use<'a> {
    let members = schema.members();
    let required = members.iter().filter(|member| member.is_required).count();
    members.into_iter().take(required.max(1))
}

/// A value of the schema's type: one that it names, or else a placeholder.
fn sample(schema: &Schema<'_>, depth: usize) -> Value {
    let examples = schema.keyword("examples").filter_map(Value::as_array);
    let named = examples.flatten().chain(schema.keyword("default"));
    if let Some(value) = named.chain(schema.choices()).find(|value| !value.is_null()) {
        return value.clone();
    }
    let has_room = depth <= MAX_SAMPLE_DEPTH;
    match schema.types().into_iter().find(|name| *name != "null") {
        Some("integer" | "number") => schema
            .keyword("minimum")
            .next()
            .cloned()
            .unwrap_or(json!(1)),
        Some("boolean") => json!(true),
        Some("array") => {
            let items = schema.items().filter(|_| has_room);
            items.iter().map(|item| sample(item, depth + 1)).collect()
        }
        Some("object") if has_room => shown_members(schema)
            .take(MAX_SAMPLE_MEMBERS)
            .map(|member| (member.key, sample(&member.schema, depth + 1)))
            .collect(),
        Some("object") => json!({}),
        _ => json!("TEXT"),
    }
}
