use std::path::Path;

use super::{Contents, HOSTS};

#[test]
fn any_file_takes_the_entry_and_gives_it_up_again_or_is_refused() {
    for (host, name, sample) in [
        (
            "zed",
            "a.json",
            "\u{feff}// é\r\n{\"a\": \"\\ud83d\", \"context_servers\": {\"b\": {} // c\r\n}}",
        ),
        (
            "codex",
            "a.toml",
            "a = 1 # b\n[mcp_servers.c]\nargs = [\n  'd',\n]\n\n# e\n[f]\ng = '''\n[h]\n'''",
        ),
        (
            "goose",
            "a.yaml",
            "a: 1\nextensions: # b\n  c:\n    args:\n    - d\n# e\nf: |\n  g\n",
        ),
    ] {
        let host = HOSTS.iter().find(|known| known.name == host).unwrap();
        let entry = (host.entry)("/a \"b\"/mcpx", &["serve".to_owned()]);
        let round_trip = |text: &str| {
            let before = Contents::parse(Path::new(name), text, host).ok()?;
            let added = before.with(Some(&entry)).ok()?;
            let added = Contents::parse(Path::new(name), &added, host).unwrap();
            assert_eq!(added.entry(), Some(&entry));
            let removed = added.with(None).ok()?;
            let removed = Contents::parse(Path::new(name), &removed, host).unwrap();
            assert_eq!(removed.entry(), None);
            Some(())
        };
        assert!(round_trip(sample).is_some(), "{sample}");
        mcpx_fuzz::text(&[sample], |text| _ = round_trip(text));
    }
}
