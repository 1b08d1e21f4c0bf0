//! An adapter's tools: what they look like, and what a run of one gives.

mod arguments;
#[cfg(test)]
mod fuzz;
mod process;

use base64::prelude::{BASE64_STANDARD, Engine};
use mcpx_client::Error;
use mcpx_config::{Adapter, AdapterParam, AdapterTool};
use mcpx_wire::{Json, Object, to_json};
use serde_json::{Value, json};

use self::arguments::Invocation;
use self::process::{Ending, MAX_OUTPUT_BYTES, Output};
use crate::tool::{failure, input_schema, text_result, unknown_tool};

/// How much of each stream the text of a failure quotes.
const MAX_QUOTED_BYTES: usize = 4096;

pub(super) fn tools(adapter: &Adapter) -> Vec<Object> {
    adapter.tools.iter().map(definition).collect()
}

fn definition(tool: &AdapterTool) -> Object {
    let properties = tool.params.iter().fold(Object::new(), |properties, param| {
        properties.with(&param.name, &schema(param))
    });
    let required = tool.params.iter().filter(|param| param.is_required);
    let required: Vec<_> = required.map(|param| &*param.name).collect();
    let text = json!({ "type": "string" });
    let output = json!({
        "type": "object",
        "properties": {
            "stdout": if tool.prints_json { json!({}) } else { text.clone() },
            "stderr": text,
            "stdoutBase64": text,
            "stderrBase64": text,
            "exitCode": { "type": "integer" },
        },
        "required": ["stdout", "stderr", "exitCode"],
    });
    let mut definition = Object::new().with("name", &tool.name);
    if let Some(description) = &tool.description {
        definition.set("description", description);
    }
    definition
        .with("inputSchema", &input_schema(&properties, &required))
        .with("outputSchema", &output)
}

fn schema(param: &AdapterParam) -> Value {
    let mut schema = json!({ "type": param.kind.name() });
    if !param.choices.is_empty() {
        schema["enum"] = param.choices.clone().into();
    }
    if param.repeats {
        schema = json!({ "type": "array", "items": schema });
    }
    if let Some(description) = &param.description {
        schema["description"] = description.as_str().into();
    }
    if let Some(default) = &param.default {
        schema["default"] = default.clone();
    }
    schema
}

pub(super) async fn call(adapter: &Adapter, name: &str, given: &Object) -> Result<Object, Error> {
    let tool = adapter.tools.iter().find(|tool| tool.name == name);
    let tool = tool.ok_or_else(|| unknown_tool(name))?;
    let Invocation { args, input } = match Invocation::of(tool, given) {
        Ok(invocation) => invocation,
        Err(cause) => return Ok(failure(&cause.to_string())),
    };
    let mut program = adapter.program.clone();
    program.args.extend(args);
    let path = program.path.display();
    match process::run(&program, input, tool.timeout).await {
        Ok(output) if output.ending == Ending::TimedOut => Err(Error::Timeout(tool.timeout)),
        Ok(output) => Ok(result(tool, &output)),
        Err(error) => Ok(failure(&format!("cannot run `{path}`: {error}"))),
    }
}

fn result(tool: &AdapterTool, output: &Output) -> Object {
    let streams = [&output.stdout, &output.stderr];
    let [stdout, stderr] = streams.map(|bytes| String::from_utf8_lossy(bytes));
    let parse = || serde_json::from_str::<Json>(mcpx_wire::strip_bom(&stdout));
    let parsed = tool.prints_json.then(parse);
    let fault = match (output.ending, &parsed) {
        (Ending::Overflowed, _) => Some(format!(
            "it was stopped, since its output passed the limit of {} MiB",
            MAX_OUTPUT_BYTES >> 20
        )),
        _ if output.code != 0 => Some(format!("it ended with exit code {}", output.code)),
        (_, Some(Err(error))) => Some(format!("its output is not JSON: {error}")),
        _ => None,
    };
    let printed = parsed.and_then(Result::ok);
    let mut structured = Object::new()
        .with("stdout", &printed.unwrap_or_else(|| to_json(&stdout)))
        .with("stderr", &stderr)
        .with("exitCode", &output.code);
    for (key, bytes) in ["stdoutBase64", "stderrBase64"].into_iter().zip(streams) {
        // A failure's credentials are masked, and in base64 they would not be found.
        if fault.is_none() && str::from_utf8(bytes).is_err() {
            structured.set(key, &BASE64_STANDARD.encode(bytes));
        }
    }
    let result = match fault {
        None => text_result(to_json(&structured).get()),
        Some(fault) => failure(&(fault + &quote("stdout", &stdout) + &quote("stderr", &stderr))),
    };
    result.with("structuredContent", &structured)
}

/// The end of a stream, where a program says what went wrong.
fn quote(name: &str, text: &str) -> String {
    let text = text.trim_end();
    match text.ceil_char_boundary(text.len().saturating_sub(MAX_QUOTED_BYTES)) {
        _ if text.is_empty() => String::new(),
        0 => format!("\n{name}: {text}"),
        start => format!("\n{name}: …{}", &text[start..]),
    }
}
