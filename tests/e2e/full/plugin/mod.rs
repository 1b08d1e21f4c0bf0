//! The opencode plugin under bun, against real daemons. Each test is one scenario of the
//! TypeScript beside this file, which plays opencode's part.

use std::env;

use mcpx_harness::{Fake, Item, Run, Step, World, claim, gap, json, mcpx_path};

use super::{in_repository, installed};

/// A run of one of those files. It is told how to start a fake, and writes its own configs.
fn bun(world: &World, file: &str) -> Run {
    let hold = [Step::Hold("gate".into()), Step::Text("held".into())];
    let fake = Fake::tools(["read_note", "delete_note"])
        .with(Item::tool("peek").field("annotations", json!({"readOnlyHint": true})))
        .with(Item::tool("wipe").field("annotations", json!({"destructiveHint": true})))
        .with(Item::tool("process").steps([Step::Process]))
        .with(Item::tool("hold").steps(hold))
        .with(Item::tool("greet").steps([Step::ask_name()]));
    let folder = in_repository("tests/e2e/full/plugin");
    let inherited = env::var_os("PATH").unwrap_or_default();
    let own = mcpx_path().with_file_name("");
    let path = env::join_paths([own].into_iter().chain(env::split_paths(&inherited)));
    (world.run(installed("runtimes/bin/bun")))
        .env("PATH", path.unwrap())
        .env("FAKE", world.install("fake", fake).to_string())
        .args(["--no-install", "--preload"])
        .args([folder.join("probe.ts"), folder.join(file)])
}

#[track_caller]
fn play(file: &str, scenario: &str) {
    let world = World::new();
    let run = bun(&world, &format!("{file}.ts")).args([scenario]);
    // A scenario is many steps, and keeps its own deadline.
    let output = run.into_command().output().unwrap();
    assert!(
        output.stdout == format!("{scenario} passed\n").as_bytes(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
}

#[test]
fn the_instructions_reach_the_system_prompt() {
    claim("promise:plugin.instructions");
    play("hooks", "instructions");
}

#[test]
fn the_shell_gets_the_session_the_endpoint_and_the_version() {
    claim("promise:plugin.environment");
    play("hooks", "environment");
}

#[test]
fn tool_timings_appear_in_stats() {
    claim("promise:plugin.timing");
    play("hooks", "timing");
}

#[test]
fn a_script_runs_in_its_sessions_instance() {
    claim("promise:plugin.exec-session");
    play("exec", "session");
}

#[test]
fn an_abort_cancels_the_script_on_either_backend() {
    claim("promise:plugin.abort");
    play("exec", "abort");
}

#[test]
fn each_child_call_shows_while_the_script_runs() {
    claim("promise:plugin.live-status");
    play("exec", "live");
}

#[test]
fn a_denied_child_call_never_reaches_its_server() {
    claim("promise:plugin.child-permissions");
    play("exec", "permissions");
}

#[test]
fn each_kind_of_choice_holds_for_as_long_as_it_says() {
    claim("promise:plugin.remember");
    play("daemons", "remember");
}

#[test]
fn among_several_daemons_the_user_is_asked_or_warned() {
    claim("promise:plugin.ambiguity");
    play("daemons", "ambiguity");
}

#[test]
fn a_socket_in_a_short_folder_that_is_not_private_is_not_used() {
    play("daemons", "shortFolder");
}

#[test]
fn a_minimal_shell_is_not_told_of_the_host() {
    play("hooks", "minimal");
}

#[test]
fn a_hook_waits_before_it_looks_again_for_a_daemon() {
    play("hooks", "retry");
}

#[test]
fn options_turn_features_off() {
    play("options", "off");
}

#[test]
fn options_come_from_the_config_from_opencode_and_from_variables() {
    play("options", "sources");
}

#[test]
fn the_backend_decides_whether_the_executable_is_run() {
    play("options", "backend");
}

#[test]
fn discover_lists_searches_and_declares() {
    play("tools", "discover");
}

#[test]
fn observe_shows_the_log_and_its_sums() {
    play("tools", "observe");
}

#[test]
fn arguments_are_checked_and_some_are_optional() {
    play("tools", "arguments");
}

#[test]
fn a_scripts_output_and_its_failure_reach_the_model() {
    play("exec", "output");
}

#[test]
fn a_servers_question_is_shown_or_else_cancelled() {
    play("exec", "question");
}

#[test]
fn daemons_are_found_in_the_stated_order() {
    play("daemons", "order");
}

#[test]
fn an_endpoint_that_only_a_file_names_is_sent_no_token() {
    play("daemons", "token");
}

#[test]
fn a_daemon_is_listed_chosen_and_forgotten() {
    play("daemons", "choose");
}

#[test]
fn the_picker_chooses_for_the_session() {
    play("daemons", "picker");
}

mod generated {
    #[test]
    fn the_request_types_are_those_of_the_openapi_document() {
        super::play("types", "fresh");
    }
}

mod sweep {
    #[test]
    fn a_real_opencode_loads_the_installed_plugin_and_runs_a_script() {
        super::installed("opencode/node_modules/opencode-ai");
        super::play("real", "opencode");
    }
}

#[test]
fn a_rule_to_ask_holds_for_the_plugins_own_tools() {
    let asked = || bun(&World::new(), "exec.ts").args(["asked"]).stdout();
    gap("plugin.ask-ignored", asked, |asked| {
        assert_eq!(asked, "mcpx_exec\nasked passed\n")
    });
}
