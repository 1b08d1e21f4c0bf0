//! Whose answer a login believes.

use mcpx_harness::{World, claim, contains, each_revision, json};

use super::{at, guarded, log_in_and_call};
use crate::oauth::{assert_works, sent};

/// Gives what the user is told.
#[track_caller]
fn assert_is_foreign(world: &World, edit: impl FnOnce(String) -> String) -> String {
    let cause = format!("does not name its issuer as {}", at(world, "/oauth/main"));
    let login = world.login("fake").spawn().paste(edit);
    let login = login.code(1).stderr(contains(cause)).stdout("");
    assert_eq!(sent(world, "token", "code"), [""; 0]);
    String::from_utf8_lossy(&login.get_output().stderr).into_owned()
}

fn without_issuer(address: String) -> String {
    address.replace("&iss=", "&other=")
}

each_revision!(
    an_issuer_is_compared_when_named_and_needed_when_promised,
    [Jul2026],
    |revision| {
        let world = guarded(revision, json!({}));
        claim("requirement:client.oauth.answer-issuer-checked");
        assert_is_foreign(&world, |it| it + "x");
        assert_is_foreign(&world, without_issuer);
        let metadata = json!({"authorization_response_iss_parameter_supported": null});
        world.fake().change_oauth(json!({"metadata": metadata}));
        assert_is_foreign(&world, |it| it + "x");
        world.login("fake").spawn().paste(without_issuer).success();
        assert_works(&world, "read");
    }
);

each_revision!(
    another_spelling_of_the_issuer_is_another_issuer,
    [Jul2026],
    |revision| {
        let world = guarded(revision, json!({}));
        claim("requirement:client.oauth.answer-issuer-exact");
        assert_is_foreign(&world, |it| it.replace("iss=http", "iss=HTTP"));
        assert_is_foreign(&world, |it| it.replace("%2Fmain", "%2F%256Dain"));
        assert_is_foreign(&world, |it| it + "%2F");
        log_in_and_call(&world);
    }
);

each_revision!(
    the_error_of_another_issuer_is_not_shown,
    [Jul2026],
    |revision| {
        let world = guarded(revision, json!({}));
        claim("requirement:client.oauth.foreign-error-ignored");
        let error = "x&error=planted&error_description=planted&error_uri=planted";
        let said = assert_is_foreign(&world, |it| it + error);
        assert!(!said.contains("planted"), "{said}");
        log_in_and_call(&world);
    }
);

each_revision!(
    the_issuer_of_a_login_is_the_one_that_it_began_with,
    [Jul2026],
    |revision| {
        let world = guarded(revision, json!({}));
        claim("requirement:client.oauth.issuer-recorded");
        assert_is_foreign(&world, |address| {
            world.fake().change_oauth(json!({"tenant": "second"}));
            address.replace("%2Fmain", "%2Fsecond")
        });
        log_in_and_call(&world);
    }
);
