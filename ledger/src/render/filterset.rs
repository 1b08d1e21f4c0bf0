//! Test ids as a nextest filterset.

use std::collections::BTreeMap;

/// Matches exactly these tests.
pub fn filterset<'a>(tests: impl IntoIterator<Item = &'a str>) -> String {
    let mut by_binary: BTreeMap<&str, Vec<String>> = BTreeMap::new();
    for test in tests {
        let (binary, name) = test.split_once(' ').unwrap_or(("", test));
        let predicate = format!("test(={})", escape(name));
        by_binary.entry(binary).or_default().push(predicate);
    }
    let groups = by_binary
        .into_iter()
        .map(|(binary, tests)| match &tests[..] {
            [only] => format!("(binary_id(={}) & {only})", escape(binary)),
            _ => format!("(binary_id(={}) & ({}))", escape(binary), tests.join(" | ")),
        });
    let groups = groups.reduce(|all, group| all + " | " + &group);
    groups.unwrap_or_else(|| "none()".to_owned())
}

fn escape(name: &str) -> String {
    let name = name.replace('\\', r"\\").replace('\n', r"\n");
    name.replace(')', r"\)").replace(',', r"\,")
}

#[cfg(test)]
mod tests {
    use nextest_filtering::ParsedExpr;

    use super::filterset;

    #[test]
    fn names_that_look_like_syntax_stay_names() {
        let text = filterset([r"p::t case(1,2) | all() \", "p::t plain"]);
        assert_eq!(
            text,
            r"(binary_id(=p::t) & (test(=case(1\,2\) | all(\) \\) | test(=plain)))"
        );
        assert!(ParsedExpr::parse(&text).is_ok());
        assert_eq!(filterset([]), "none()");
    }
}
