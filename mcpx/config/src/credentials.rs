//! Tells which values are credentials, for listings, imports and the masking of messages alike.

use std::path::Path;

use crate::variables::is_made_of;

#[rustfmt::skip]
const SECRET_WORDS: &[&str] = &[
    "auth", "bearer", "cookie", "credential", "dsn", "jwt", "key", "pass", "secret", "token", "webhook",
];
/// How a name ends whose value is a credential, even if that begins as a path does.
const CERTAIN_ENDINGS: &[&str] = &["_pat", "key", "pass", "password", "pwd", "secret", "token"];
/// How a name ends that only tells of a credential, as `AUTH_MODE` and `MAX_TOKENS` do.
#[rustfmt::skip]
const PLAIN_ENDINGS: &[&str] = &[
    "author", "dir", "domain", "email", "file", "host", "limit", "method", "mode", "model", "name",
    "path", "provider", "realm", "scope", "tokens", "type",
];
const SWITCHES: &[&str] = &[
    "", "0", "1", "false", "no", "none", "off", "on", "true", "yes",
];
const SCHEMES: &[&str] = &["basic", "bearer", "token"];
/// How the keys of well-known issuers begin.
const TOKEN_PREFIXES: &[&str] = &[
    "AKIA",
    "eyJ",
    "ghp_",
    "gho_",
    "github_pat_",
    "glpat-",
    "sk-",
    "sk_",
    "xox",
];
/// The keys of `auth` whose values are secrets, whatever they look like.
pub(crate) const SECRET_AUTH_KEYS: [&str; 5] =
    ["clientSecret", "password", "privateKey", "token", "value"];
/// The least length of a token. No word or name is this long with no break.
const SHORTEST_TOKEN: usize = 20;

/// Whether the name of a variable, a flag or a header suggests that its value is a credential.
pub fn sounds_secret(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    SECRET_WORDS.iter().any(|word| name.contains(word)) || ends_with(&name, CERTAIN_ENDINGS)
}

/// Whether a name sounds secret, and is not merely about a secret, as `AUTH_MODE` is.
pub fn names_credential(name: &str) -> bool {
    let name = name.trim_matches(['"', '\'', ':', '{']);
    let name = name.to_ascii_lowercase();
    sounds_secret(&name) && !ends_with(&name, PLAIN_ENDINGS) && !name.starts_with("--no-")
}

/// Whether this value is meant as a credential, and is no path, address or switch.
pub fn is_credential(name: &str, value: &str) -> bool {
    let is_certain = || ends_with(&name.to_ascii_lowercase(), CERTAIN_ENDINGS);
    let is_location = match value {
        _ if matches!(value.split_once('/'), Some(("." | ".." | "~", _))) => true,
        _ if value.starts_with('/') => {
            !is_certain() || value.contains('.') || Path::new(value).exists()
        }
        _ => value.contains("://") && !is_certain(),
    };
    let is_switch = SWITCHES.contains(&&*value.to_ascii_lowercase());
    is_token(value) || (names_credential(name) && !is_location && !is_switch)
}

/// Whether it looks like a key, whatever it is called.
pub(crate) fn is_token(text: &str) -> bool {
    let is_random = |run: &str| {
        let count = |kind: fn(&u8) -> bool| run.bytes().filter(kind).count();
        let (digits, capitals) = (count(u8::is_ascii_digit), count(u8::is_ascii_uppercase));
        let is_mixed = capitals > run.len() / 4 && capitals < run.len() - digits;
        run.len() >= SHORTEST_TOKEN && digits < run.len() && (digits > 1 || is_mixed)
    };
    text.len() >= SHORTEST_TOKEN
        && text.starts_with(|first: char| first.is_ascii_alphanumeric())
        && is_made_of(text, "-_.+=")
        && (TOKEN_PREFIXES.iter().any(|start| text.starts_with(start))
            || text.split(['-', '_', '.', '=']).any(is_random))
}

/// The credentials in a command line, as in `--api-key K`, `--token=K`, `X-Key: K`, `a;Pwd=K` and
/// `postgres://me:K@db`. One argument may hold a whole line.
pub fn credentials_in(args: &[String]) -> Vec<String> {
    let (mut found, mut announcer) = (Vec::new(), None::<&str>);
    for arg in args {
        // What follows a flag is its value, spaces and all.
        if let Some(flag) = announcer.take().filter(|_| !arg.starts_with('-')) {
            found.extend(Some(without_scheme(arg)).filter(|value| is_credential(flag, value)));
            continue;
        }
        for word in arg.split(' ').filter(|word| !word.is_empty()) {
            let mut parts = word.trim_end_matches(':').rsplit([':', '=', '"', '\'']);
            let last = parts.next().unwrap_or(word);
            let is_scheme = SCHEMES.contains(&&*last.to_ascii_lowercase());
            match announcer.take().filter(|_| !word.starts_with('-')) {
                _ if last.eq_ignore_ascii_case("bearer") => announcer = Some("token"),
                Some(name) if is_scheme => announcer = Some(name),
                Some(name) => {
                    found.extend(Some(unquoted(word)).filter(|value| is_credential(name, value)))
                }
                None if (word.starts_with('-') && !word.contains('=')) || word.ends_with(':') => {
                    announcer = Some(word.trim_end_matches(':')).filter(|it| names_credential(it));
                }
                None => in_word(word, &mut found),
            }
        }
    }
    found.into_iter().map(str::to_owned).collect()
}

/// A credential without its scheme: `K` for `Bearer K`.
pub(crate) fn without_scheme(value: &str) -> &str {
    let parts = value.split_once(' ');
    parts
        .filter(|(scheme, _)| SCHEMES.contains(&&*scheme.to_ascii_lowercase()))
        .map_or(value, |(_, after)| after)
}

fn in_word<'a>(word: &'a str, found: &mut Vec<&'a str>) {
    // Go's drivers write `user:password@tcp(host)`.
    let is_dsn = word.contains("@tcp(") || word.contains("@unix(");
    let after_scheme = word.split_once("://").map(|(_, rest)| rest);
    let address = after_scheme.or(is_dsn.then_some(word));
    let mut pairs = word;
    if let Some(address) = address {
        let (place, query) = address.split_at(address.find(['?', ';']).unwrap_or(address.len()));
        let login = split_userinfo(place);
        if let Some((login, _)) = login {
            let password = login.split_once(':').map(|(_, password)| password);
            found.extend(password.or(is_token(login).then_some(login)));
        }
        let path = login.map_or(place, |(_, after)| after).split('/').skip(1);
        found.extend(path.filter(|part| is_key_in_path(part)));
        pairs = query;
    }
    for part in pairs.split([';', ',', '&', '?']) {
        let splits = part.match_indices(['=', ':']);
        let mut pairs = splits.map(|(at, _)| (unquoted(&part[..at]), unquoted(&part[at + 1..])));
        let pair = pairs.find(|(name, value)| is_credential(name, value));
        let named = pair.map(|(_, value)| value);
        found.extend(named.or(is_token(part).then_some(part)));
    }
}

/// Splits an address with no scheme at the `@` after its user. A password too may hold a `/`.
pub(crate) fn split_userinfo(address: &str) -> Option<(&str, &str)> {
    let (before, after) = address.rsplit_once('@')?;
    let is_in_path = before.split_once('/').is_some_and(|(host, _)| {
        let port = host.rsplit_once(':').map(|(_, port)| port.parse::<u16>());
        !host.contains('@') && port.is_none_or(|port| port.is_ok())
    });
    (!is_in_path).then_some((before, after))
}

/// Whether a part of a URL's path looks like a key, which hosted servers put there.
pub(crate) fn is_key_in_path(part: &str) -> bool {
    is_token(part) || (part.len() >= SHORTEST_TOKEN && part.contains(char::is_numeric))
}

fn unquoted(text: &str) -> &str {
    text.trim_matches(['"', '\'', '{', '}'])
}

fn ends_with(name: &str, endings: &[&str]) -> bool {
    endings.iter().any(|ending| name.ends_with(ending))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found_in(line: &str) -> Vec<String> {
        credentials_in(&Vec::from_iter(line.split('|').map(str::to_owned)))
    }

    #[test]
    fn a_credential_is_found_however_it_is_written() {
        for line in [
            "--api-key|S3",
            "--pass|S3",
            "--auth=S3",
            "run --token S3 now",
            "--header|X-API-Key: S3",
            "Authorization: Bearer S3",
            "Authorization:Bearer S3",
            "-e|DB_PWD=S3",
            "Server=x;Pwd=S3;",
            "pg://me:S3@db/a?mode=fast",
            "https://h/mcp?a=b&api_key=S3",
            "root:S3@tcp(db:3306)/a",
            r#"{"a":1,"apiKey":"S3"}"#,
        ] {
            assert_eq!(found_in(line), ["S3"], "{line}");
        }
        for key in [
            "ghp_abcdefghijklmnopqrstuvwxyz",
            "eyJhbGciOi.eyJzdWIiOi.SflKxwRJ",
            "QwErTyUiOpAsDfGhJkLzXcVb",
        ] {
            assert_eq!(
                found_in(&format!("srv {key}|https://h/hooks/{key}")),
                [key, key]
            );
        }
        assert!(
            is_credential("DB_PASSWORD", ".s3") && is_credential("AWS_SECRET_ACCESS_KEY", "/Ja+r")
        );
    }

    #[test]
    fn what_only_sounds_like_one_is_left() {
        for line in [
            "--max-tokens|100",
            "--no-auth|package",
            "--token-file|tok.json",
            "-v|/a/keys:/keys",
            "USE_AUTH=false",
            "--model|claude-3-5-sonnet-20241022",
            "--key|./key.pem",
            "-y|@modelcontextprotocol/server-sequential-thinking",
            "--auth|--verbose",
            "ssh://git@host/repo",
        ] {
            assert_eq!(found_in(line), [""; 0], "{line}");
        }
    }
}
