use super::uris;

#[test]
fn any_uri_is_offered_in_a_spelling_that_needs_no_more_escapes() {
    let samples = ["file:///a b/é%2e.[c]?d#e#f", "a+b://[::1]:7/%zz", "plain"];
    mcpx_fuzz::text(&samples, |uri| {
        for spelt in [uris::escaped(uri), uris::offered("ns", uri)] {
            assert!(spelt.bytes().all(|byte| byte.is_ascii_graphic()));
            assert_eq!(uris::escaped(&spelt), spelt);
        }
    });
}
