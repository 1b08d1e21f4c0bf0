//! Small random changes to an input. Most changes to JSON keep it valid, to get past the parser.

use serde_json::{Value, json};

use crate::random::Random;

const EDGE_CASE_TEXT: &[&str] = &[
    "\n",
    "\r",
    "\r\n",
    "\t",
    " ",
    "\0",
    "\"",
    "'",
    "`",
    "\\",
    "{",
    "}",
    "[",
    "]",
    "(",
    ")",
    "<",
    ",",
    ":",
    "=",
    ";",
    "/",
    "*/",
    "/*",
    "#",
    "$",
    "${",
    "%",
    "%ff",
    "@",
    "&",
    "?",
    "-",
    ".",
    "..",
    "~",
    "*",
    "0",
    "é",
    "İ",
    "😀",
    "\u{2028}",
    "\u{feff}",
    "\\ud800",
    "\\u0000",
    "1e999",
    "-1",
    "18446744073709551616",
];

pub(crate) fn parse(input: &[u8]) -> Option<Value> {
    serde_json::from_slice(input).ok()
}

fn edge_case_value(random: &mut Random) -> Value {
    let all = json!([
        null,
        true,
        false,
        0,
        -1,
        0.5,
        1e308,
        u64::MAX,
        i64::MIN,
        "",
        [],
        {},
        [[]]
    ]);
    random.pick(all.as_array().expect("it is one")).clone()
}

/// Picks an input of the corpus, and makes a few changes that may copy from the other inputs.
pub(crate) fn mutate(corpus: &[Vec<u8>], random: &mut Random) -> Vec<u8> {
    let mut input = random.pick(corpus).clone();
    let limit = 1 << random.below(3);
    for _ in 0..=random.below(limit) {
        let donor = random.pick(corpus);
        match parse(&input).filter(|_| !random.one_in(6)) {
            Some(mut root) => {
                change_json(&mut root, donor, random);
                input = root.to_string().into();
            }
            None => change_bytes(&mut input, donor, random),
        }
    }
    input
}

fn change_bytes(input: &mut Vec<u8>, donor: &[u8], random: &mut Random) {
    let mut span = random.span(input);
    let piece = match random.below(16) {
        0 => return input.truncate(span.start),
        1 => vec![random.below(256) as u8],
        2..5 => Vec::new(),
        5..10 => random.pick(EDGE_CASE_TEXT).as_bytes().to_vec(),
        _ => donor[random.span(donor)].to_vec(),
    };
    if !piece.is_empty() && random.one_in(2) {
        span.end = span.start;
    }
    input.splice(span, piece);
}

/// The JSON pointer of a random value in `root`.
pub(crate) fn random_pointer(root: &Value, random: &mut Random) -> String {
    let (mut pointers, mut pending) = (Vec::new(), vec![(String::new(), root)]);
    while let Some((pointer, value)) = pending.pop() {
        for (key, member) in value.as_object().into_iter().flatten() {
            let key = key.replace('~', "~0").replace('/', "~1");
            pending.push((format!("{pointer}/{key}"), member));
        }
        let items = value.as_array().into_iter().flatten().enumerate();
        pending.extend(items.map(|(index, item)| (format!("{pointer}/{index}"), item)));
        pointers.push(pointer);
    }
    pointers.swap_remove(random.below(pointers.len()))
}

fn change_json(root: &mut Value, donor_bytes: &[u8], random: &mut Random) {
    let donor = parse(donor_bytes).unwrap_or_default();
    let source = random_pointer(&donor, random);
    let donated = donor.pointer(&source).cloned().unwrap_or_default();
    let mut key = source.rsplit('/').next().unwrap_or_default().to_owned();
    let change_text = |text: &mut String, random: &mut Random| {
        let mut bytes = text.clone().into_bytes();
        change_bytes(&mut bytes, donor_bytes, random);
        *text = String::from_utf8_lossy(&bytes).into_owned();
    };
    if random.one_in(4) {
        change_text(&mut key, random);
    }
    let reference = json!({ "$ref": format!("#{}", random_pointer(root, random)) });
    let location = random_pointer(root, random);
    let value = root.pointer_mut(&location).expect("it was just found");
    match (random.below(12), value) {
        (0..7, Value::String(text)) => change_text(text, random),
        (0..5, Value::Object(members)) => _ = members.insert(key, donated),
        (0..5, Value::Array(items)) => items.push(donated),
        (5..7, Value::Object(members)) => members.retain(|_, _| !random.one_in(3)),
        (5..7, Value::Array(items)) => items.retain(|_| !random.one_in(3)),
        (7, value) => *value = reference,
        (8, value) if random.one_in(2) => *value = json!([value.take()]),
        (8, value) => *value = json!({ key: value.take() }),
        (9, value) => *value = donated,
        (_, value) => *value = edge_case_value(random),
    }
}
