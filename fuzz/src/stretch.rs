//! Long or deeply nested inputs, made by repeating one or two parts, for the check of growth.

use serde_json::{Value, json};

use crate::mutate::{parse, random_pointer};
use crate::random::Random;

/// The placeholders for stretched values in JSON. `NUMBER` stands for a repetition's index.
const PLACEHOLDERS: [&str; 2] = ["\u{e000}", "\u{e001}"];
const NUMBER: &str = "\u{e002}";
const MAX_PIECE_BYTES: usize = 200;

/// Repeats parts of an input `count` times. An equal `random` picks the same parts for any `count`.
pub(crate) fn stretched(input: &[u8], mut random: Random, count: usize) -> Vec<u8> {
    let Some(mut root) = parse(input).filter(|_| !random.one_in(8)) else {
        return stretch_text(input, &mut random, count).into();
    };
    let mut fillings = Vec::new();
    for placeholder in &PLACEHOLDERS[..=random.below(2)] {
        let location = random_pointer(&root, &mut random);
        let value = root.pointer_mut(&location).expect("it was just found");
        if !value.to_string().contains(PLACEHOLDERS[0]) {
            let key = location.rsplit('/').next().unwrap_or_default();
            fillings.push((placeholder, stretch_value(value, key, &mut random, count)));
            *value = json!(placeholder);
        }
    }
    let fill = |text: String, (placeholder, with): &(_, String)| {
        text.replace(&format!("\"{placeholder}\""), with)
    };
    fillings.iter().fold(root.to_string(), fill).into()
}

fn repeated(piece: &str, count: usize) -> String {
    let count = if piece.len() > MAX_PIECE_BYTES {
        1
    } else {
        count
    };
    let copies = (0..count).map(|number| piece.replace(NUMBER, &number.to_string()));
    copies.collect()
}

fn stretch_text(input: &[u8], random: &mut Random, count: usize) -> String {
    let span = random.span(input);
    let middle = span.start + random.below(span.len());
    let number = if random.one_in(3) { NUMBER } else { "" };
    let [before, left, right, after] = [
        0..span.start,
        span.start..middle,
        middle..span.end,
        span.end..input.len(),
    ]
    .map(|range| String::from_utf8_lossy(&input[range]));
    let copies = repeated(&format!("{left}{number}{right}"), count);
    format!("{before}{copies}{after}")
}

/// The JSON text of a value, repeated or nested. `key` is the value's key in its parent.
fn stretch_value(value: &Value, key: &str, random: &mut Random, count: usize) -> String {
    let nested = |open: &str, close| {
        let close = if open.len() > MAX_PIECE_BYTES {
            close
        } else {
            &repeated(close, count)
        };
        format!("{}{value}{close}", repeated(open, count))
    };
    let text = value.to_string();
    let extended =
        |piece: String| format!("{}{}{}", &text[..1], repeated(&piece, count), &text[1..]);
    match value {
        _ if random.one_in(16) => nested("[", "]"),
        _ if random.one_in(16) => nested(&format!("{{{}:", json!(key)), "}"),
        Value::String(text) => json!(stretch_text(text.as_bytes(), random, count)).to_string(),
        Value::Array(items) if !items.is_empty() => {
            let item = random.pick(items).to_string();
            let name = format!(r#""name":"{}"#, if random.one_in(2) { NUMBER } else { "" });
            extended(item.replace(r#""name":""#, &name) + ",")
        }
        Value::Object(members) if !members.is_empty() => {
            let (key, member) = *random.pick(&members.iter().collect::<Vec<_>>());
            extended(format!("{}:{member},", json!(format!("{key}{NUMBER}"))))
        }
        _ => text,
    }
}
