//! Groups entries by feature, so that a command, its flags and its route are listed together.

/// The first word of the name that is neither an HTTP method nor an API version.
pub fn area_of(entry: &str) -> String {
    let (kind, name) = entry.split_once(':').unwrap_or(("", entry));
    let is_plumbing = |word: &str| {
        let is_version = word
            .strip_prefix('v')
            .is_some_and(|n| n.parse::<u32>().is_ok());
        is_version || word.chars().all(|character| character.is_ascii_uppercase())
    };
    match name
        .split([' ', '/', '.', '='])
        .find(|word| !is_plumbing(word))
    {
        _ if kind == "env" => "variables".to_owned(),
        Some(word) if word.starts_with('<') => "top-level arguments".to_owned(),
        Some(word) if word.starts_with('-') => "top-level flags".to_owned(),
        Some(word) => word.to_owned(),
        None => kind.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::area_of;

    #[test]
    fn a_command_its_flag_its_route_and_its_setting_share_an_area() {
        for id in [
            "cli:search",
            "flag:search --all",
            "op:GET /v1/search",
            "setting:search.limit",
        ] {
            assert_eq!(area_of(id), "search");
        }
        assert_eq!(area_of("flag:--json"), "top-level flags");
        assert_eq!(area_of("op:GET /"), "op");
    }
}
