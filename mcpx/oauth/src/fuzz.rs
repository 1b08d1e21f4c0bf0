use reqwest::Url;

use crate::challenge::Challenge;

#[test]
fn any_challenge_keeps_its_scopes_when_it_is_written_again() {
    let samples = [
        r#"Bearer realm="a \"b\\", error="insufficient_scope", scope="a b:c", resource_metadata="https://a.example/m""#,
        r#"Basic realm="Bearer", DPoP algs=ES256, error=use_dpop_nonce, scope=a, resource_metadata="/m""#,
    ];
    let server = Url::parse("https://a.example/mcp").unwrap();
    mcpx_fuzz::text(&samples, |header| {
        if let Some((challenge, _)) = Challenge::parse(header, &server) {
            let (again, _) = Challenge::parse(&challenge.header(), &server).unwrap();
            assert_eq!(again.scopes, challenge.scopes);
        }
    });
}
