//! Summarizes all tools within a token budget.

use std::fmt::Write;

use mcpx_script::types::{self, Namespace, Tool};
use mcpx_wire::Effect;

/// The bytes in a token of signatures. One of prose has about four.
pub(super) const BYTES_PER_TOKEN: usize = 3;
const MAX_SUMMARY_CHARS: usize = 100;

pub(super) struct Fitted {
    pub(super) text: String,
    /// How many tools it names.
    pub(super) shown: usize,
}

pub(super) fn tokens_in(text: &str) -> usize {
    text.len().div_ceil(BYTES_PER_TOKEN)
}

/// Fits a summary into a budget. Each namespace gets its heading and an equal share of the rest;
/// what a small one leaves goes to the larger ones.
pub(super) fn fit(namespaces: &[Namespace<'_>], tokens: usize) -> Fitted {
    let room = tokens.saturating_mul(BYTES_PER_TOKEN);
    let headings = |described| -> Vec<_> {
        let heading = |namespace| heading(namespace, described);
        namespaces.iter().map(heading).collect()
    };
    // What is said about the servers must not crowd out their names or their tools.
    let headings = headings(headings(true).concat().len() <= room / 2);
    let Some(mut spare) = room.checked_sub(headings.iter().map(String::len).sum()) else {
        let text = first_that_fit(&headings, "", room, |rest| format!("+{rest} namespaces\n")).text;
        return Fitted { text, shown: 0 };
    };
    let mut order: Vec<_> = (0..namespaces.len()).collect();
    order.sort_by_key(|place| namespaces[*place].tools.len());
    let (mut parts, mut shown) = (headings, 0);
    for (served, place) in order.into_iter().enumerate() {
        let body = body(&namespaces[place], spare / (namespaces.len() - served));
        spare -= body.text.len();
        shown += body.shown;
        parts[place] += &body.text;
    }
    let text = parts.concat();
    Fitted { text, shown }
}

fn heading(namespace: &Namespace<'_>, described: bool) -> String {
    let (name, count) = (namespace.name, namespace.tools.len());
    let description = namespace.description.filter(|_| described);
    let about = summary(description.unwrap_or_default(), ": ");
    let plural = if count == 1 { "" } else { "s" };
    format!("{name} ({count} tool{plural}){about}\n")
}

/// The fullest form in which all the tools fit, or else the first of their names.
fn body(namespace: &Namespace<'_>, room: usize) -> Fitted {
    let (mut described, mut bare) = (String::new(), String::new());
    for tool in &namespace.tools {
        let signature =
            types::signature(tool.name, tool.definition) + Effect::of(tool.definition).mark();
        let about = tool.definition.text("description").unwrap_or_default();
        let _ = writeln!(described, "  {signature}{}", summary(&about, " // "));
        let _ = writeln!(bare, "  {signature}");
        if bare.len() > room {
            break;
        }
    }
    let shown = namespace.tools.len();
    let fits = |text: &String| text.len() <= room;
    if let Some(text) = [described, bare].into_iter().find(fits) {
        return Fitted { text, shown };
    }
    // Where room is this short, only the warning is worth its bytes.
    let name = |tool: &Tool<'_>| match Effect::of(tool.definition) {
        effect @ Effect::Destructive => format!(" {}{}", types::member(tool.name), effect.mark()),
        _ => format!(" {}", types::member(tool.name)),
    };
    let names: Vec<_> = namespace.tools.iter().map(name).collect();
    let more = |rest| match rest {
        0 => "\n".to_owned(),
        _ => format!(" +{rest}\n"),
    };
    first_that_fit(&names, " ", room, more)
}

/// The first parts that fit. `end` gets the number of those left out.
pub(super) fn first_that_fit(
    parts: &[String],
    start: &str,
    room: usize,
    end: fn(usize) -> String,
) -> Fitted {
    let (mut length, mut shown) = (start.len(), 0);
    for (part, count) in parts.iter().zip(1..) {
        length += part.len();
        if length + end(parts.len() - count).len() <= room {
            shown = count;
        }
    }
    let text = match shown {
        0 => String::new(),
        _ => start.to_owned() + &parts[..shown].concat() + &end(parts.len() - shown),
    };
    Fitted { text, shown }
}

/// The first sentence, on one line, after `separator`; or nothing.
pub(super) fn summary(description: &str, separator: &str) -> String {
    let line = description.trim().lines().next().unwrap_or_default();
    let sentence = line.split(". ").next().unwrap_or_default();
    let shown = sentence.chars().filter(|character| !character.is_control());
    match shown.take(MAX_SUMMARY_CHARS).collect::<String>() {
        text if text.is_empty() => text,
        text => format!("{separator}{text}"),
    }
}
