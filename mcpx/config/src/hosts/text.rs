//! Builds a config string in which only what is meant as a variable is one.

use crate::variables::is_made_of;

/// Keeps the variables that mcpx names apart from any that the user has for another purpose.
const INPUT_PREFIX: &str = "MCP_INPUT_";

#[derive(Default)]
pub(crate) struct Text {
    written: String,
    /// Literal text that is escaped only at its end, since a `$` and a `{` may arrive apart.
    pending: String,
    /// What the user must know about its variables.
    pub(crate) notes: Vec<String>,
}

impl Text {
    pub(crate) fn literal(&mut self, text: &str) {
        self.pending += text;
    }

    /// Adds a reference to a variable. A default with a `}` cannot be written, and is left out.
    pub(crate) fn variable(&mut self, name: &str, default: Option<&str>) {
        let before = std::mem::take(&mut self.pending);
        let kept = before.trim_end_matches('$');
        self.written += &escape(kept);
        // A `$` just before the reference would escape it, so it goes in as a default.
        if kept.len() < before.len() {
            self.written += &format!("${{:-{}}}", &before[kept.len()..]);
        }
        self.written += &match default.filter(|text| !text.contains('}')) {
            Some(default) => format!("${{{name}:-{default}}}"),
            None => format!("${{{name}}}"),
        };
    }

    pub(crate) fn finish(self) -> String {
        self.written + &escape(&self.pending)
    }
}

pub(crate) fn escape(text: &str) -> String {
    text.replace("${", "$${")
}

pub(crate) fn is_variable_name(name: &str) -> bool {
    name.starts_with(|first: char| !first.is_ascii_digit()) && is_made_of(name, "_")
}

/// The variable that stands for a value which another program would ask for.
pub(crate) fn input_variable(label: &str) -> String {
    let words = label.split(|c: char| !c.is_ascii_alphanumeric());
    let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
    format!("{INPUT_PREFIX}{}", words.join("_").to_ascii_uppercase())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::Text;

    proptest! {
        #![proptest_config(mcpx_fuzz::seeded())]

        #[test]
        fn literal_parts_come_back_as_they_went_in(
            parts in prop::collection::vec(("[$aé{}:-]{0,4}", any::<bool>()), 0..6),
        ) {
            let (mut text, mut expected) = (Text::default(), String::new());
            for (part, has_variable) in &parts {
                text.literal(part);
                expected += part;
                if *has_variable {
                    text.variable("MCP_INPUT_NEVER_SET", Some("v"));
                    expected += "v";
                }
            }
            prop_assert_eq!(crate::variables::expand(&text.finish()), Ok(expected));
        }
    }
}
