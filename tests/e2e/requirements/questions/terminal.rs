//! What a person is shown and asked.

use std::fs::{Permissions, set_permissions};
use std::io::{Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use mcpx_harness::{Fake, MockServer, Run, Step, World, claim, contains, each_revision, json, raw};

use super::{ELICIT, answers, asking, form, visit, with};
use crate::client::stub::status;
use crate::pty::terminal;

/// The screen after these keystrokes and the end of the input.
fn screen(run: Run, typed: &str) -> String {
    let (mut keyboard, terminal) = terminal();
    write!(keyboard, "{typed}\u{4}\u{4}").unwrap();
    let mut command = run.into_command();
    command
        .stdin(terminal.try_clone().unwrap())
        .stderr(terminal);
    let mut call = command.stdout(Stdio::null()).spawn().unwrap();
    drop(command);
    let mut shown = Vec::new();
    // A terminal that nobody holds ends in an error.
    let _ = keyboard.read_to_end(&mut shown);
    call.wait().unwrap();
    String::from_utf8_lossy(&shown).replace('\r', "")
}

fn call_typing(world: &World, typed: &str) -> String {
    world.start_daemon();
    screen(world.mcpx(["call", "fake.ask"]), typed)
}

each_revision!(
    the_user_sees_who_asks_and_may_refuse,
    [Nov2025, Jul2026],
    |revision| {
        let params = with(
            &form(json!({})),
            "message",
            "Hello\nQuestion 1 from `bank`:",
        );
        let world = asking(revision, Step::ask(ELICIT, params));

        claim("requirement:client.elicitation.asker-shown");
        claim("requirement:client.elicitation.decline-and-cancel");
        let screens = ["d\n", "c\n"].map(|typed| call_typing(&world, typed));

        let headings = Vec::from_iter(screens[0].lines().filter(|it| it.starts_with("Question ")));
        assert!(
            matches!(headings[..], [only] if only.contains(" from `fake` ")),
            "{screens:?}"
        );
        assert!(screens[0].contains("[d]ecline, [c]ancel"), "{screens:?}");
        assert_eq!(
            answers(&world),
            ["decline", "cancel"].map(|it| json!({"action": it}))
        );
        let advice = world.mcpx(["call", "fake.ask"]).assert().code(75);
        advice
            .stderr(contains("mcpx elicit decline"))
            .stderr(contains("mcpx elicit cancel"));
    }
);

each_revision!(
    the_user_reviews_and_changes_an_answer_before_it_goes,
    [Nov2025, Jul2026],
    |revision| {
        let text = json!({"type": "string"});
        let fields = json!({"city": text, "name": text, "note": text});
        let world = asking(revision, Step::ask(ELICIT, form(fields)));

        claim("requirement:client.elicitation.review-before-sending");
        let shown = call_typing(&world, "r\nOslo\nAda\nprivate\ne\nRome\n\n-\ns\n");
        assert!(shown.contains("type r to [r]eview"), "{shown}");
        assert!(shown.contains(r#"  note: "private""#), "{shown}");
        assert!(shown.contains("  note: (left out)"), "{shown}");
        call_typing(&world, "r\nOslo\nAda\nprivate\nd\n");
        let sent = json!({"action": "accept", "content": {"city": "Rome", "name": "Ada"}});
        assert_eq!(answers(&world), [sent, json!({"action": "decline"})]);
    }
);

each_revision!(
    a_url_is_shown_whole_with_its_true_host_before_consent,
    [Nov2025, Jul2026],
    |revision| {
        let url = format!("https://bank.example@bänk.example/{}?end", "a".repeat(300));
        let params = with(&visit(&url), "message", "Sign in.\nHost:    bank.example");
        let world = asking(revision, Step::ask(ELICIT, params));

        claim("requirement:client.elicitation.url-shown-whole");
        claim("requirement:client.elicitation.url-handled-with-care");
        claim("requirement:client.elicitation.host-shown-and-consent-asked");
        let [_, shown] = ["d\n", "\n"].map(|typed| call_typing(&world, typed));
        let (before, _) = shown.split_once("[a]ccept").unwrap_or_default();

        assert!(before.contains(&url), "{shown}");
        assert!(!shown.contains("\nHost:    bank.example"), "{shown}");
        assert!(
            before.contains("\nHost:    xn--bnk-qla.example\n"),
            "{shown}"
        );
        assert_eq!(
            answers(&world),
            ["decline", "accept"].map(|it| json!({"action": it}))
        );
    }
);

each_revision!(
    a_url_is_neither_fetched_nor_opened,
    [Nov2025, Jul2026],
    |revision| {
        let site = MockServer::start(|_| status(200));
        let world = asking(revision, Step::ask(ELICIT, visit(&site.url)));
        for name in ["open", "xdg-open"] {
            let opener = world.write(format!("bin/{name}"), "#!/bin/sh\n: > \"$OPENED\"\n");
            set_permissions(opener, Permissions::from_mode(0o755)).unwrap();
        }
        let (bin, opened) = (world.work_dir().join("bin"), world.root().join("opened"));
        let with_browser = |run: Run| {
            let run = run.env("PATH", &bin).env("BROWSER", bin.join("open"));
            run.env("OPENED", &opened)
        };
        world.start_daemon_with(with_browser(world.mcpx(["daemon"])));

        claim("requirement:client.elicitation.url-not-fetched");
        claim("requirement:client.elicitation.url-not-opened-unasked");
        let shown = screen(with_browser(world.mcpx(["call", "fake.ask"])), "d\n");
        assert!(shown.contains(&site.url), "{shown}");

        assert_eq!(site.heads(), [""; 0]);
        assert!(!opened.exists());
    }
);

#[test]
fn a_url_that_must_be_visited_first_is_shown_with_its_host() {
    let listed = json!({"elicitations": [visit("https://a.example@b.example/")]});
    let error = json!({"code": -32042, "message": "not yet", "data": listed});
    let world = World::with_server(Fake::tool("ask", [Step::Error(raw(error))]));
    let refusal = world.mcpx(["call", "fake.ask"]).assert().code(1);
    refusal.stderr(contains("(host b.example)"));
}
