//! What the keys of an `oauth` entry tell the authorization server about its client.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use mcpx_harness::{Value, json};

use super::{P256, assert_works, guarded, sent};

#[test]
fn an_assertion_names_its_key() {
    let curve = json!({"publicKey": include_str!("keys/p256.public")});
    let world = guarded(json!({"clients": {"curve": curve}}));
    let auth = json!({
        "type": "oauth", "grant": "client_credentials",
        "clientId": "curve", "privateKey": P256, "keyId": "spring",
    });
    world.set("mcpServers.fake.auth", auth);
    assert_works(&world, "read");
    let assertion = sent(&world, "token", "client_assertion").remove(0);
    let header = URL_SAFE_NO_PAD.decode(assertion.split('.').next().unwrap());
    let header: Value = serde_json::from_slice(&header.unwrap()).unwrap();
    assert_eq!(header["kid"], "spring");
}

#[test]
fn dpop_binds_a_token_although_the_server_does_not_ask_for_that() {
    let world = guarded(json!({"dpop": true, "challenge": "Bearer"}));
    world.set(
        "mcpServers.fake.auth",
        json!({"type": "oauth", "dpop": true}),
    );
    world.log_in("fake");
    assert_works(&world, "read");
    let last = world.fake().headers("tools/call").pop().unwrap();
    assert_eq!(last["authorization"], "DPoP access-token-0001");
}

#[test]
fn a_login_uses_the_clients_own_document_and_scopes() {
    let document = "https://client.example/mcpx.json";
    let metadata = json!({"client_id_metadata_document_supported": true});
    let world = guarded(json!({"metadata": metadata, "clients": {document: {}}}));
    let auth = json!({"type": "oauth", "clientMetadataUrl": document, "scopes": "a b"});
    world.set("mcpServers.fake.auth", auth).log_in("fake");
    assert_eq!(sent(&world, "token", "client_id"), [document]);
    assert_eq!(sent(&world, "authorize", "scope"), ["a b"]);
}
