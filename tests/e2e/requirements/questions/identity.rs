//! A question belongs to the user whose token made the call.

use std::os::unix::fs::PermissionsExt;

use mcpx_harness::Revision::Nov2025;
use mcpx_harness::{
    ANY_PORT, Fake, Http, Mcp, Revision, Step, Transport, Value, World, claim, each_revision, json,
    setup, wait_for,
};

use super::{ELICIT, answers, everything, question_of, visit, with};
use crate::waiting::{accept, first_key};

const RAW: &str = "/mcp?codemode=false";

/// With the secrets of the tokens `ann` and `bob`.
fn shared(fake: Fake) -> (World, [String; 2]) {
    let world = World::with_server(fake.revision(Nov2025));
    world.set("daemon.port", ANY_PORT);
    let create = |name| setup(|| world.mcpx(["auth", "token", "create", name]).stdout());
    let secrets = ["ann", "bob"].map(|name| create(name).trim().to_owned());
    (world, secrets)
}

/// Whatever its token, it says that it is Ann.
fn as_ann(world: &World, secret: &str) -> Http {
    world.tcp().bearer(secret).header("x-mcpx-session", "ann")
}

fn connect(http: Http, revision: Revision, capabilities: Value) -> Mcp {
    Mcp::over_http(http, RAW).ready_at(revision, capabilities)
}

each_revision!(
    only_its_own_user_can_answer_a_question,
    [Nov2025, Jul2026],
    |revision| {
        let (world, [ann, bob]) = shared(Fake::tool("ask", [Step::ask_name()]));
        let mut anns = connect(as_ann(&world, &ann), revision, everything());
        let mut bobs = connect(as_ann(&world, &bob), revision, everything());
        let call = json!({"name": "fake_ask"});
        let is_bob_refused = if revision.is_modern() {
            let round = anns.request("tools/call", &call).result().clone();
            let retry = with(&call, "requestState", round["requestState"].clone());
            let retry = |name| {
                with(
                    &retry,
                    "inputResponses",
                    json!({first_key(&round): accept(name)}),
                )
            };
            let refusal = bobs.request("tools/call", retry("Bob"));
            anns.request("tools/call", retry("Ann"));
            refusal.json["error"]["code"] == -32602
        } else {
            anns.begin(1, "tools/call", &call);
            let question = anns.wait_for(ELICIT);
            let forged =
                json!({"jsonrpc": "2.0", "id": question.json["id"], "result": accept("Bob")});
            bobs.http().post(RAW, &forged);
            let status = anns.http().bearer(&bob).post(RAW, &forged).status;
            claim("requirement:server.elicitation.not-by-session-alone");
            assert_eq!(status, 404);
            anns.answer(&question, accept("Ann"));
            anns.response(1);
            status == 404
        };

        claim("requirement:server.elicitation.user-from-credentials");
        claim("requirement:server.elicitation.claimed-identity-ignored");
        assert!(is_bob_refused);
        claim("requirement:server.elicitation.bound-to-user");
        assert_eq!(answers(&world), [accept("Ann")]);
    }
);

each_revision!(
    a_kept_question_is_closed_to_other_users,
    [Nov2025, Jul2026],
    |revision| {
        let (world, secrets) = shared(Fake::tool("ask", [Step::ask_name()]));
        let [ann, bob] = secrets.map(|secret| as_ann(&world, &secret));
        // The question of an older caller is kept only if that shows no forms.
        let declared = if revision.is_modern() {
            everything()
        } else {
            json!({})
        };
        let mut mcp = connect(ann.clone(), revision, declared);
        mcp.begin(1, "tools/call", json!({"name": "fake_ask"}));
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
        ann.get(&path).ok();
        bob.get(&path).assert_status(404);
        claim("requirement:server.elicitation.state-protected");
        bob.post(&format!("{path}/decline"), "{}")
            .assert_status(404);
        world.tcp().get(&path).assert_status(401);
        let store = world.state_dir().join("mcpx.db").metadata().unwrap();
        assert_eq!(store.permissions().mode() & 0o077, 0);
    }
);

each_revision!(
    a_visit_has_nothing_to_do_with_the_callers_token,
    [Nov2025, Jul2026],
    |revision| {
        let url = "https://a.example/in";
        let step = Step::ask(ELICIT, visit(url));
        let (world, [ann, _]) = shared(Fake::tool("ask", [step]).over(Transport::Http));
        let mut mcp = connect(as_ann(&world, &ann), revision, everything());
        let question = question_of(&mut mcp, "fake_ask", &json!({"action": "accept"}));

        claim("requirement:server.elicitation.no-secrets-in-urls");
        claim("requirement:server.elicitation.url-grants-no-access");
        assert_eq!(question["url"], url);
        claim("requirement:server.elicitation.callers-token-stays");
        assert!(!format!("{question} {:?}", world.fake().events()).contains(&ann));
        claim("requirement:server.elicitation.no-login-by-url");
        let call = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "fake_ask"}});
        let refusal = mcp.http().bearer("wrong").post(RAW, call);
        assert_eq!(refusal.status, 401);
        assert!(!refusal.text().contains("elicitation"));
    }
);
