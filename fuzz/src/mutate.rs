//! Small changes to an input. Most of those to JSON leave it JSON, to get past its parser.

use serde_json::{Value, json};

use crate::random::Random;

const AWKWARD_TEXT: &[&str] = &[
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

fn awkward_value(random: &mut Random) -> Value {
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

/// One of the corpus, with a few changes that may draw on the others.
pub(crate) fn mutant(corpus: &[Vec<u8>], random: &mut Random) -> Vec<u8> {
    let mut input = random.pick(corpus).clone();
    let most = 1 << random.below(3);
    for _ in 0..=random.below(most) {
        let donor = random.pick(corpus);
        match crate::parse(&input).filter(|_| !random.one_in(6)) {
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
        5..10 => random.pick(AWKWARD_TEXT).as_bytes().to_vec(),
        _ => donor[random.span(donor)].to_vec(),
    };
    if !piece.is_empty() && random.one_in(2) {
        span.end = span.start;
    }
    input.splice(span, piece);
}

/// The JSON pointer of any value in `root`.
pub(crate) fn any_pointer(root: &Value, random: &mut Random) -> String {
    let (mut pointers, mut waiting) = (Vec::new(), vec![(String::new(), root)]);
    while let Some((pointer, value)) = waiting.pop() {
        for (key, member) in value.as_object().into_iter().flatten() {
            let key = key.replace('~', "~0").replace('/', "~1");
            waiting.push((format!("{pointer}/{key}"), member));
        }
        let items = value.as_array().into_iter().flatten().enumerate();
        waiting.extend(items.map(|(index, item)| (format!("{pointer}/{index}"), item)));
        pointers.push(pointer);
    }
    pointers.swap_remove(random.below(pointers.len()))
}

fn change_json(root: &mut Value, donor_bytes: &[u8], random: &mut Random) {
    let donor = crate::parse(donor_bytes).unwrap_or_default();
    let source = any_pointer(&donor, random);
    let gift = donor.pointer(&source).cloned().unwrap_or_default();
    let mut key = source.rsplit('/').next().unwrap_or_default().to_owned();
    let change_text = |text: &mut String, random: &mut Random| {
        let mut bytes = text.clone().into_bytes();
        change_bytes(&mut bytes, donor_bytes, random);
        *text = String::from_utf8_lossy(&bytes).into_owned();
    };
    if random.one_in(4) {
        change_text(&mut key, random);
    }
    let reference = json!({ "$ref": format!("#{}", any_pointer(root, random)) });
    let place = any_pointer(root, random);
    let value = root.pointer_mut(&place).expect("it was just found");
    match (random.below(12), value) {
        (0..7, Value::String(text)) => change_text(text, random),
        (0..5, Value::Object(members)) => _ = members.insert(key, gift),
        (0..5, Value::Array(items)) => items.push(gift),
        (5..7, Value::Object(members)) => members.retain(|_, _| !random.one_in(3)),
        (5..7, Value::Array(items)) => items.retain(|_| !random.one_in(3)),
        (7, value) => *value = reference,
        (8, value) if random.one_in(2) => *value = json!([value.take()]),
        (8, value) => *value = json!({ key: value.take() }),
        (9, value) => *value = gift,
        (_, value) => *value = awkward_value(random),
    }
}
