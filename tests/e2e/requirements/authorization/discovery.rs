//! How a login finds the authorization server.

use mcpx_harness::{Revision, Value, World, claim, each_revision, gap, json};

use super::{at, guarded, log_in_and_call, paths};
use crate::oauth::{RUN_LOGIN, assert_fails, assert_is_refused, sent};

const RESOURCE: &str = "/.well-known/oauth-protected-resource";
const ISSUER: &str = "/.well-known/oauth-authorization-server";
const OPENID: &str = "/.well-known/openid-configuration";

/// Sound metadata of the issuer at `path`, whose endpoints do not exist.
fn decoy(world: &World, path: &str) -> Value {
    json!({
        "issuer": at(world, path),
        "authorization_endpoint": at(world, "/oauth/decoy/authorize"),
        "token_endpoint": at(world, "/oauth/decoy/token"),
        "registration_endpoint": at(world, "/oauth/decoy/register"),
        "code_challenge_methods_supported": ["S256"],
    })
}

each_revision!(
    the_issuer_is_the_one_that_the_resource_names,
    [Jun2025, Nov2025, Jul2026],
    |revision| {
        let world = guarded(revision, json!({"tenant": "named"}));
        (world.fake()).change_oauth(json!({"documents": {ISSUER: decoy(&world, "")}}));
        claim("requirement:client.oauth.resource-metadata-used");
        log_in_and_call(&world);
        assert_eq!(paths(&world, "/token"), ["/oauth/named/token"]);
    }
);

each_revision!(
    a_challenge_is_read_among_others_and_leads_to_a_login,
    [Jun2025, Nov2025, Jul2026],
    |revision| {
        let own = "/.well-known/of-its-own";
        let world = guarded(
            revision,
            json!({"scope": "see", "resourceMetadataAt": [own]}),
        );
        let challenge = [
            r#"Basic realm="a, Bearer scope=x", scope=y"#,
            r#"bearer error_description="no \"scope=z\"""#,
            &format!(r#"Resource_Metadata = "{}", scope=see"#, at(&world, own)),
        ]
        .join(", ");
        world.fake().change_oauth(json!({"challenge": challenge}));
        claim("requirement:client.oauth.challenge-parsed");
        assert_fails(&world, "read", RUN_LOGIN);
        log_in_and_call(&world);
        assert_eq!(sent(&world, "authorize", "scope"), ["see"]);
    }
);

each_revision!(
    with_no_pointer_resource_metadata_is_sought_in_order,
    [Nov2025, Jul2026],
    |revision| {
        let world = guarded(revision, json!({"resourceMetadataAt": [RESOURCE]}));
        claim("requirement:client.oauth.resource-metadata-order");
        log_in_and_call(&world);
        assert_eq!(paths(&world, "/.well-known/")[0], format!("{RESOURCE}/mcp"));
        let asked = paths(&world, RESOURCE);
        assert_eq!(asked.last().unwrap(), RESOURCE);
    }
);

each_revision!(
    resource_metadata_is_read_where_the_challenge_says,
    [Nov2025, Jul2026],
    |revision| {
        let world = guarded(revision, json!({}));
        let (own, under_path) = ("/.well-known/of-its-own", format!("{RESOURCE}/mcp"));
        let challenge = format!(r#"Bearer resource_metadata="{}""#, at(&world, own));
        let places = json!([own, under_path, RESOURCE]);
        (world.fake()).change_oauth(json!({"challenge": challenge, "resourceMetadataAt": places}));
        claim("requirement:client.oauth.resource-metadata-pointer");
        log_in_and_call(&world);
        assert_eq!(paths(&world, own), [own]);
        assert_eq!(paths(&world, RESOURCE), [""; 0]);
    }
);

each_revision!(
    endpoints_come_from_the_issuers_metadata,
    [Mar2025, Jun2025],
    |revision| {
        let world = guarded(revision, json!({"tenant": ""}));
        let metadata = json!({"token_endpoint": at(&world, "/token?as=published")});
        world.fake().change_oauth(json!({"metadata": metadata}));
        claim("requirement:client.oauth.issuer-metadata-used");
        log_in_and_call(&world);
        assert_eq!(paths(&world, ISSUER), [ISSUER]);
        assert_eq!(paths(&world, "/token"), ["/token?as=published"]);
    }
);

each_revision!(
    an_issuer_with_a_path_is_sought_in_three_places,
    [Nov2025, Jul2026],
    |revision| {
        let places = [
            format!("{ISSUER}/oauth/main"),
            format!("{OPENID}/oauth/main"),
            format!("/oauth/main{OPENID}"),
        ];
        let world = guarded(revision, json!({"metadataAt": [places[2]]}));
        claim("requirement:client.oauth.issuer-path-order");
        log_in_and_call(&world);
        assert_eq!(paths(&world, "/.well-known/")[1..], places);
    }
);

each_revision!(
    an_issuer_with_no_path_may_have_either_kind_of_metadata,
    [Nov2025, Jul2026],
    |revision| {
        let world = guarded(revision, json!({"tenant": "", "metadataAt": [OPENID]}));
        claim("requirement:client.oauth.issuer-root-order");
        claim("requirement:client.oauth.both-metadata-kinds");
        log_in_and_call(&world);
        assert_eq!(paths(&world, "/.well-known/")[1..], [ISSUER, OPENID]);

        world.fake().change_oauth(json!({"metadataAt": [ISSUER]}));
        log_in_and_call(&world);
        assert_eq!(sent(&world, "token", "code").len(), 2);
    }
);

each_revision!(
    metadata_that_names_another_issuer_is_not_used,
    [Jul2026],
    |revision| {
        let world = guarded(revision, json!({}));
        for path in ["/oauth/other", "/oauth/main/", "/oauth/MAIN"] {
            (world.fake()).change_oauth(json!({"metadata": {"issuer": at(&world, path)}}));
            assert_is_refused(&world, "issuer mismatch");
        }
        assert_eq!(paths(&world, "/register"), [""; 0]);
        world.fake().change_oauth(json!({"metadata": {}}));
        log_in_and_call(&world);
    }
);

each_revision!(
    the_metadata_at_the_root_counts_whatever_the_servers_path,
    [Mar2025],
    |revision| {
        let world = guarded(revision, json!({"tenant": "", "resourceMetadataAt": []}));
        let documents = json!({format!("{ISSUER}/mcp"): decoy(&world, "/mcp")});
        let metadata = json!({"token_endpoint": at(&world, "/token?as=published")});
        (world.fake()).change_oauth(json!({"documents": documents, "metadata": metadata}));
        claim("requirement:client.oauth.metadata-before-defaults");
        log_in_and_call(&world);
        assert_eq!(paths(&world, "/decoy/"), [""; 0]);
        assert_eq!(paths(&world, "/token"), ["/token?as=published"]);
    }
);

#[test]
fn an_issuer_under_the_servers_path_is_kept_if_the_config_names_it() {
    let settings = json!({"tenant": "", "resourceMetadataAt": []});
    let world = guarded(Revision::Mar2025, settings);
    let documents = json!({format!("{ISSUER}/mcp"): decoy(&world, "/mcp")});
    world.fake().change_oauth(json!({"documents": documents}));
    let auth = json!({"type": "oauth", "issuer": at(&world, "/mcp")});
    let login = world.set("mcpServers.fake.auth", auth).login("fake");
    login.assert().code(1);
    assert_eq!(paths(&world, "/register"), ["/oauth/decoy/register"]);
}

each_revision!(
    with_no_metadata_the_endpoints_are_at_the_root,
    [Mar2025],
    |revision| {
        let settings = json!({"tenant": "", "resourceMetadataAt": [], "metadataAt": []});
        let world = guarded(revision, settings);
        let auth = json!({"type": "oauth", "assumePkce": true});
        world.set("mcpServers.fake.auth", auth);
        claim("requirement:client.oauth.default-endpoints");
        log_in_and_call(&world);
        assert_eq!(paths(&world, "/register"), ["/register"]);
        assert!(paths(&world, "/authorize")[0].starts_with("/authorize?"));
        assert_eq!(paths(&world, "/token"), ["/token"]);
    }
);

#[test]
fn metadata_whose_issuer_has_a_slash_more_is_not_used() {
    let registrations = || {
        let world = guarded(Revision::Jul2026, json!({"tenant": ""}));
        let metadata = json!({"issuer": at(&world, "/")});
        world.fake().change_oauth(json!({"metadata": metadata}));
        // With nothing to read, it ends where it would wait for the user.
        world.login("fake").assert().code(1);
        paths(&world, "/register")
    };
    gap("oauth.issuer-final-slash", registrations, |asked| {
        assert_eq!(*asked, [""; 0])
    });
}

#[test]
fn metadata_under_the_servers_path_is_not_used() {
    let registrations = || {
        let settings = json!({"tenant": "", "resourceMetadataAt": [], "metadataAt": []});
        let world = guarded(Revision::Mar2025, settings);
        let documents = json!({format!("{ISSUER}/mcp"): decoy(&world, "/mcp")});
        world.fake().change_oauth(json!({"documents": documents}));
        world.login("fake").assert().code(1);
        paths(&world, "/decoy/")
    };
    gap("oauth.metadata-under-path", registrations, |asked| {
        assert_eq!(*asked, [""; 0])
    });
}
