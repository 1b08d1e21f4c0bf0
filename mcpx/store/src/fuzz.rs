use serde_json::value::RawValue;

use crate::mask::Mask;

/// The first two lines are the secrets.
#[test]
fn no_secret_is_left_in_any_text() {
    let samples = [
        "secret-one\none-more-é\n-one-more-é and secret-one-more-é, at pg://me:word@host/a",
        "123456\nsecret\n{\"a\":[\"a secret\",123456]}",
    ];
    mcpx_fuzz::text(&samples, |input| {
        let [one, two, text] = Vec::from_iter(input.splitn(3, '\n'))[..] else {
            return;
        };
        // What stands for a secret could otherwise spell one.
        let is_apart = |secret: &&str| !secret.contains(['$', '{', 'K', '}', '*', ':', '/', '@']);
        let secrets = Vec::from_iter([one, two].into_iter().filter(is_apart));
        let mask = Mask::of(secrets.iter().map(|it| ("K".to_owned(), (*it).to_owned())));
        for masked in [mask.apply(text), mask.for_log(text, 60)] {
            let mut long = secrets
                .iter()
                .filter(|it| it.len() >= Mask::SHORTEST_SECRET);
            assert!(long.all(|secret| !masked.contains(secret)), "{masked}");
        }
        let is_json = |text: &str| serde_json::from_str::<&RawValue>(text).is_ok();
        let mut json = text.to_owned();
        mask.apply_to_json(&mut json);
        assert!(is_json(&json) || json == text);
    });
}
