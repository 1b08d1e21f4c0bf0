//! How a value is spelled in a path, a query, a header, a cookie or a form.

use mcpx_secrets::{ESCAPED_IN_URLS, escape};
use mcpx_wire::value::{members, text};
use mcpx_wire::{Json, Object};
use percent_encoding::{AsciiSet, utf8_percent_encode};
use serde_json::Value;
use serde_json::value::RawValue;

/// The characters to escape with `allowReserved`. What would end the value is still escaped.
const ESCAPED_IN_RESERVED: &AsciiSet = &ESCAPED_IN_URLS
    .remove(b':')
    .remove(b'/')
    .remove(b'?')
    .remove(b'@')
    .remove(b'!')
    .remove(b'$')
    .remove(b'(')
    .remove(b')')
    .remove(b'*')
    .remove(b',')
    .remove(b';')
    .remove(b'=');

/// The limit on a `deepObject`'s levels. Each takes a frame of the stack, and a copy of all below
/// it.
const MAX_BRACKETS: usize = 32;

mcpx_wire::named_enum! {
    /// Where in a request a parameter goes.
    Location {
        Path = "path",
        Query = "query",
        Header = "header",
        Cookie = "cookie",
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    /// `simple`, `form` and the delimited ones.
    Plain,
    Label,
    Matrix,
    /// A `deepObject`, with the levels that are yet to be put in brackets. What is deeper goes as
    /// JSON.
    Deep(usize),
    Json,
}

#[derive(Clone, Copy)]
pub(super) struct Style {
    kind: Kind,
    explodes: bool,
    separator: &'static str,
    escaped: Option<&'static AsciiSet>,
}

/// A string's own text, and any other value's JSON.
pub(super) fn plain(value: &RawValue) -> String {
    serde_json::from_str(value.get()).unwrap_or_else(|_| value.get().to_owned())
}

/// The items of an array, or the members of an object with their keys. Nulls are left out.
pub(super) fn parts(value: &RawValue) -> Option<Vec<(Option<String>, Json)>> {
    if let Ok(items) = serde_json::from_str::<Vec<Option<Json>>>(value.get()) {
        let items = items.into_iter().flatten();
        return Some(items.map(|item| (None, item)).collect());
    }
    let object = Object::open(value)?;
    let member = |key: &String| Some((Some(key.clone()), object.get::<Option<Json>>(key)??));
    Some(object.keys().filter_map(member).collect())
}

impl Style {
    /// The style of a parameter, or of the `encoding` of a form's field.
    pub(super) fn of(described: &Value, place: Location, is_swagger: bool) -> Self {
        let is_named = matches!(place, Location::Query | Location::Cookie);
        let name = match is_swagger {
            true => text(&described["collectionFormat"]),
            false => text(&described["style"]),
        };
        let is_form = name == "form" || (name.is_empty() && is_named && !is_swagger);
        let wants_json = members(&described["content"]).any(|(media, _)| media.contains("json"))
            || (name.is_empty() && text(&described["contentType"]).contains("json"));
        let explodes = described["explode"].as_bool();
        Self {
            kind: match name {
                _ if wants_json => Kind::Json,
                "label" => Kind::Label,
                "matrix" => Kind::Matrix,
                "deepObject" => Kind::Deep(MAX_BRACKETS),
                _ => Kind::Plain,
            },
            explodes: explodes.unwrap_or(is_form || name == "multi"),
            separator: match name {
                "spaceDelimited" | "ssv" => " ",
                "pipeDelimited" | "pipes" => "|",
                "tsv" => "\t",
                _ => ",",
            },
            escaped: match place {
                Location::Header => None,
                Location::Query if described["allowReserved"] == true => Some(ESCAPED_IN_RESERVED),
                _ => Some(ESCAPED_IN_URLS),
            },
        }
    }

    fn escape(self, text: &str) -> String {
        let escape = |set| utf8_percent_encode(text, set).to_string();
        self.escaped.map_or_else(|| text.to_owned(), escape)
    }

    /// The escaped pieces of a value, each with the key that exploding gives it.
    fn pieces(self, value: &RawValue) -> Vec<(Option<String>, String)> {
        if self.kind == Kind::Json {
            return vec![(None, self.escape(value.get()))];
        }
        let Some(parts) = parts(value) else {
            return vec![(None, self.escape(&plain(value)))];
        };
        let format = |(key, part): &(Option<String>, Json)| {
            let key = key.as_ref().map(|key| self.escape(key));
            (key, self.escape(&plain(part)))
        };
        let pieces = parts.iter().map(format);
        if self.explodes || parts.is_empty() {
            return pieces.collect();
        }
        let words = Vec::from_iter(pieces.flat_map(|(key, part)| key.into_iter().chain([part])));
        match self.separator {
            "," => vec![(None, words.join(","))],
            other => vec![(None, words.join(&self.escape(other)))],
        }
    }

    /// Each `name=value` of a query, a cookie or a form.
    pub(super) fn pairs(self, name: &str, value: &RawValue) -> Vec<String> {
        if let Kind::Deep(levels) = self.kind
            && let Some(parts) = parts(value)
        {
            let Some(kind) = levels.checked_sub(1).map(Kind::Deep) else {
                return vec![format!("{}={}", escape(name), self.escape(value.get()))];
            };
            let mut pairs = Vec::new();
            for (index, (key, part)) in parts.into_iter().enumerate() {
                let key = key.unwrap_or_else(|| index.to_string());
                pairs.extend(Self { kind, ..self }.pairs(&format!("{name}[{key}]"), &part));
            }
            return pairs;
        }
        let pair = |(key, piece): (Option<String>, String)| {
            format!("{}={piece}", key.unwrap_or_else(|| escape(name)))
        };
        self.pieces(value).into_iter().map(pair).collect()
    }

    /// The value's text in a path or a header.
    pub(super) fn inline(self, name: &str, value: &RawValue) -> String {
        let word = |(key, piece): (Option<String>, String)| match key {
            Some(key) => format!("{key}={piece}"),
            None => piece,
        };
        let words: Vec<_> = self.pieces(value).into_iter().map(word).collect();
        match self.kind {
            Kind::Matrix => format!(";{}", self.pairs(name, value).join(";")),
            Kind::Label => format!(".{}", words.join(".")),
            _ => words.join(","),
        }
    }
}

#[cfg(test)]
mod tests {
    use mcpx_wire::to_json;
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    #[test]
    fn each_style_spells_an_array_and_an_object_as_openapi_does() {
        for (style, explode, array, object) in [
            ("simple", false, "a,b", "x,1,y,2"),
            ("simple", true, "a,b", "x=1,y=2"),
            ("label", false, ".a,b", ".x,1,y,2"),
            ("label", true, ".a.b", ".x=1.y=2"),
            ("matrix", false, ";v=a,b", ";v=x,1,y,2"),
            ("matrix", true, ";v=a;v=b", ";x=1;y=2"),
            ("form", false, "v=a,b", "v=x,1,y,2"),
            ("form", true, "v=a&v=b", "x=1&y=2"),
            ("spaceDelimited", false, "v=a%20b", "v=x%201%20y%202"),
            ("pipeDelimited", false, "v=a%7Cb", "v=x%7C1%7Cy%7C2"),
            (
                "deepObject",
                true,
                "v%5B0%5D=a&v%5B1%5D=b",
                "v%5Bx%5D=1&v%5By%5D=2",
            ),
        ] {
            let made = Style::of(
                &json!({"style": style, "explode": explode}),
                Location::Query,
                false,
            );
            let format = |value: Value| match style {
                "simple" | "label" | "matrix" => made.inline("v", &to_json(&value)),
                _ => made.pairs("v", &to_json(&value)).join("&"),
            };
            assert_eq!(format(json!(["a", "b"])), array);
            assert_eq!(format(json!({"x": 1, "y": 2})), object);
        }
    }

    #[test]
    fn what_a_deep_object_has_below_32_levels_goes_as_json() {
        let nested = |depth| "[".repeat(depth) + "1" + &"]".repeat(depth);
        let style = Style::of(&json!({"style": "deepObject"}), Location::Query, false);
        let name = escape(&format!("v{}", "[0]".repeat(32)));
        for depth in [32, 33, 5000] {
            let pairs = style.pairs("v", &RawValue::from_string(nested(depth)).unwrap());
            assert_eq!(pairs, [format!("{name}={}", escape(&nested(depth - 32)))]);
        }
    }

    proptest! {
        #![proptest_config(mcpx_fuzz::seeded())]

        #[test]
        fn any_text_in_a_query_is_read_back_as_one_value(value in "[ -~é\n]{0,20}", reserved: bool) {
            let style = Style::of(&json!({"allowReserved": reserved}), Location::Query, false);
            let query = style.pairs("v", &to_json(&value)).join("&");
            let url = reqwest::Url::parse(&format!("http://a/?{query}")).unwrap();
            let read: Vec<_> = url.query_pairs().into_owned().collect();
            prop_assert_eq!(read, [("v".to_owned(), value)]);
        }
    }
}
