//! A question belongs to the user whose token made the call.

use std::os::unix::fs::PermissionsExt;

use mcpx_harness::Revision::Nov2025;
use mcpx_harness::{
    ANY_PORT, Fake, Http, Step, Transport, World, claim, each_revision, json, wait_for,
};

use super::{ELICIT, ROUTES, answers, everything, question_of, visit, with};
use crate::tokens::create;
use crate::waiting::{accept, first_key};

/// With the secrets of the tokens `ann` and `bob`.
fn shared(fake: Fake) -> (World, [String; 2]) {
    let world = World::with_server(fake.revision(Nov2025));
    world.set("daemon.port", ANY_PORT);
    let secrets = ["ann", "bob"].map(|name| create(&world, &format!("{name} --level exec")));
    (world, secrets)
}

/// Whatever its token, it says that it is Ann.
fn as_ann(world: &World, secret: &str) -> Http {
    world.tcp().bearer(secret).header("x-mcpx-session", "ann")
}

each_revision!(
    only_its_own_user_can_answer_a_question,
    [Nov2025, Jul2026],
    |revision| {
        let (world, [ann, bob]) = shared(Fake::tool("ask", [Step::ask_name()]));

        if !revision.is_modern() {
            claim("requirement:server.elicitation.not-by-session-alone");
        }
        claim("requirement:server.elicitation.user-from-credentials");
        claim("requirement:server.elicitation.claimed-identity-ignored");
        claim("requirement:server.elicitation.bound-to-user");
        for route in ROUTES {
            let [mut anns, mut bobs] =
                [&ann, &bob].map(|it| route.over(as_ann(&world, it), revision, everything()));
            let call = route.params("fake_ask");
            if revision.is_modern() {
                let round = anns.request("tools/call", &call).result().clone();
                let retry = with(&call, "requestState", round["requestState"].clone());
                let given = |name| json!({first_key(&round): accept(name)});
                let retry = |name| with(&retry, "inputResponses", given(name));
                let refusal = bobs.request("tools/call", retry("Bob"));
                assert_eq!(refusal.error()["code"], -32602);
                anns.request("tools/call", retry("Ann"));
            } else {
                anns.begin(1, "tools/call", &call);
                let question = anns.wait_for(ELICIT);
                let forged =
                    json!({"jsonrpc": "2.0", "id": question.json["id"], "result": accept("Bob")});
                bobs.http().post(route.path(), &forged);
                let in_anns_session = anns.http().bearer(&bob).post(route.path(), &forged);
                assert_eq!(in_anns_session.status, 404);
                anns.answer(&question, accept("Ann"));
                anns.response(1);
            }
        }
        assert_eq!(answers(&world), ROUTES.map(|_| accept("Ann")));
    }
);

each_revision!(
    a_kept_question_is_closed_to_other_users,
    [Nov2025, Jul2026],
    |revision| {
        for route in ROUTES {
            let (world, secrets) = shared(Fake::tool("ask", [Step::ask_name()]));
            let [ann, bob] = secrets.map(|secret| as_ann(&world, &secret));
            // The question of an older caller is kept only if that shows no forms.
            let declared = if revision.is_modern() {
                everything()
            } else {
                json!({})
            };
            let mut mcp = route.over(ann.clone(), revision, declared);
            mcp.begin(1, "tools/call", route.params("fake_ask"));
            let id = if revision.is_modern() {
                first_key(mcp.response(1).result())
            } else {
                wait_for("the question", || {
                    let queue = ann.get("/v1/elicit").ok();
                    queue["questions"][0]["id"].as_str().map(str::to_owned)
                })
            };
            let path = format!("/v1/elicit/{id}");

            claim("requirement:server.elicitation.state-per-user");
            claim("requirement:server.elicitation.state-protected");
            ann.get(&path).ok();
            bob.get(&path).assert_status(404);
            bob.post(&format!("{path}/decline"), "{}")
                .assert_status(404);
            world.tcp().get(&path).assert_status(401);
            let store = world.state_dir().join("mcpx.db").metadata().unwrap();
            assert_eq!(store.permissions().mode() & 0o077, 0);
        }
    }
);

each_revision!(
    a_visit_has_nothing_to_do_with_the_callers_token,
    [Nov2025, Jul2026],
    |revision| {
        let url = "https://a.example/in";
        let step = Step::ask(ELICIT, visit(url));
        let (world, [ann, _]) = shared(Fake::tool("ask", [step]).over(Transport::Http));
        for route in ROUTES {
            let mut mcp = route.over(as_ann(&world, &ann), revision, everything());
            let call = route.params("fake_ask");

            claim("requirement:server.elicitation.no-secrets-in-urls");
            claim("requirement:server.elicitation.url-grants-no-access");
            claim("requirement:server.elicitation.callers-token-stays");
            let question = question_of(&mut mcp, &call, &json!({"action": "accept"}));
            assert_eq!(question["url"], url);
            assert!(!format!("{question} {:?}", world.fake().events()).contains(&ann));

            claim("requirement:server.elicitation.no-login-by-url");
            let call = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call});
            let refusal = mcp.http().bearer("wrong").post(route.path(), call);
            assert_eq!(refusal.status, 401);
            assert!(!refusal.text().contains("elicitation"));
        }
    }
);
