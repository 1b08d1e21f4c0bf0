//! What a model meets when it calls tools and runs scripts in code mode.

mod errors;
mod resources;
mod results;
mod saved;
mod slips;

use mcpx_harness::{Mcp, Message, Value, json};

fn exec(mcp: &mut Mcp, source: &str) -> Message {
    mcp.call("mcpx_exec", json!({ "source": source }))
}

/// The content blocks of one type.
fn blocks<'a>(answer: &'a Message, kind: &str) -> Vec<&'a Value> {
    let content = answer.result()["content"].as_array().into_iter().flatten();
    content.filter(|block| block["type"] == kind).collect()
}

/// The text blocks, one to a line, whether or not the result is an error.
fn said(answer: &Message) -> String {
    let texts = blocks(answer, "text").into_iter();
    let texts: Vec<_> = texts.filter_map(|block| block["text"].as_str()).collect();
    texts.join("\n")
}

#[track_caller]
fn assert_says(answer: &Message, text: &str) {
    assert!(said(answer).contains(text), "{text}: {answer:?}");
}
