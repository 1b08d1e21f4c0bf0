//! Orders the servers that a search found, which the registry lists by name alone.

use std::cmp::Reverse;

use mcpx_api::RegistryServer;

/// The words of a name that say nothing of what the server is for.
const FILLERS: [&str; 2] = ["mcp", "server"];

/// Puts the best matches first, and what is deprecated last. Equals keep the registry's order.
pub(crate) fn sort(servers: &mut [RegistryServer], words: &[&str]) {
    let words: Vec<_> = words.iter().map(|word| word.to_lowercase()).collect();
    servers.sort_by_cached_key(|server| {
        let total: u32 = words.iter().map(|word| score(server, word)).sum();
        (server.status != "active", Reverse(total))
    });
}

/// How well a server matches a word. Its publisher counts most, since the registry verifies that.
fn score(server: &RegistryServer, word: &str) -> u32 {
    let name = server.name.to_lowercase();
    let (namespace, own) = name.split_once('/').unwrap_or(("", &name));
    // An account at GitHub, or else a domain in reverse, under which its owner can add any label.
    let account = namespace.strip_prefix("io.github.");
    let publisher = account.or(namespace.split('.').nth(1)).unwrap_or_default();
    let parts = own.split(|letter: char| !letter.is_alphanumeric());
    let parts: Vec<_> = parts.filter(|part| !FILLERS.contains(part)).collect();
    let signs = [
        (publisher == word, 16),
        (parts == [word], 4),
        (parts.contains(&word), 4),
        (own.contains(word) || publisher.contains(word), 2),
        (server.description.to_lowercase().contains(word), 1),
    ];
    let shown = signs.into_iter().filter(|(is_shown, _)| *is_shown);
    shown.map(|(_, weight)| weight).sum()
}
