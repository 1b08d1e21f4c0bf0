//! Makes an input long or deep, by repeating a part or two of it.

use serde_json::{Value, json};

use crate::mutate::any_pointer;
use crate::random::Random;

/// Stand for a stretched value in JSON, and for the number of a repetition.
const HOLES: [&str; 2] = ["\u{e000}", "\u{e001}"];
const NUMBER: &str = "\u{e002}";
const MAX_PIECE_BYTES: usize = 200;

/// The same parts are repeated for equal `random`, whatever the `count`.
pub(crate) fn stretched(input: &[u8], mut random: Random, count: usize) -> Vec<u8> {
    let Some(mut root) = crate::parse(input).filter(|_| !random.one_in(8)) else {
        return of_text(input, &mut random, count).into();
    };
    let mut fillings = Vec::new();
    for hole in &HOLES[..=random.below(2)] {
        let place = any_pointer(&root, &mut random);
        let value = root.pointer_mut(&place).expect("it was just found");
        if !value.to_string().contains(HOLES[0]) {
            let key = place.rsplit('/').next().unwrap_or_default();
            fillings.push((hole, of_value(value, key, &mut random, count)));
            *value = json!(hole);
        }
    }
    let fill =
        |text: String, (hole, with): &(_, String)| text.replace(&format!("\"{hole}\""), with);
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

fn of_text(input: &[u8], random: &mut Random, count: usize) -> String {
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

/// `key` is its own, in its parent.
fn of_value(value: &Value, key: &str, random: &mut Random, count: usize) -> String {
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
        Value::String(text) => json!(of_text(text.as_bytes(), random, count)).to_string(),
        Value::Array(items) if !items.is_empty() => {
            let item = random.pick(items).to_string();
            let name = format!(r#""name":"{}"#, if random.one_in(2) { NUMBER } else { "" });
            extended(item.replace(r#""name":""#, &name) + ",")
        }
        Value::Object(members) if !members.is_empty() => {
            let (key, member) = *random.pick(&Vec::from_iter(members));
            extended(format!("{}:{member},", json!(format!("{key}{NUMBER}"))))
        }
        _ => text,
    }
}
