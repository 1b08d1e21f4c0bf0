//! The official Rust SDK, rmcp, as the gateway's client.

use std::process::Stdio;

use mcpx_harness::{DEADLINE, Fake, Revision, World, each_revision, json};
use rmcp::RoleClient;
use rmcp::model::{CallToolRequestParams, ProtocolVersion};
use rmcp::service::{ClientLifecycleMode, ClientServiceExt};
use rmcp::transport::{IntoTransport, StreamableHttpClientTransport};
use tokio::process::Command;
use tokio::runtime::Builder;

/// `connect` runs inside the runtime, which its transport needs.
fn lists_and_calls<T, E, A>(revision: Revision, connect: impl FnOnce() -> T)
where
    T: IntoTransport<RoleClient, E, A>,
    E: std::error::Error + Send + Sync + 'static,
{
    let lifecycle = if revision.is_modern() {
        ClientLifecycleMode::Discover {
            preferred_versions: vec![ProtocolVersion::V_2026_07_28],
        }
    } else {
        ClientLifecycleMode::Initialize
    };
    let conversation = async {
        let client = ().serve_with_lifecycle(connect(), lifecycle).await.unwrap();
        assert_eq!(
            client.peer_info().unwrap().protocol_version.as_str(),
            revision.as_str()
        );
        let tools = client.list_all_tools().await.unwrap();
        assert!(
            tools.iter().any(|tool| tool.name == "mcpx_call"),
            "{tools:?}"
        );
        assert_eq!(
            client.list_all_prompts().await.unwrap()[0].name,
            "fake_greet"
        );

        let arguments = json!({"namespace": "fake", "tool": "add", "arguments": {"a": 2, "b": 3}});
        let call = CallToolRequestParams::new("mcpx_call")
            .with_arguments(serde_json::from_value(arguments).unwrap());
        let result = client.call_tool(call).await.unwrap();
        assert_eq!(result.structured_content, Some(json!({"sum": 5})));
    };
    let runtime = Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(async { tokio::time::timeout(DEADLINE, conversation).await.unwrap() });
}

each_revision!(
    rmcp_lists_and_calls_over_http,
    [Nov2025, Jul2026],
    |revision| {
        let world = World::with_server(Fake::demo());
        let socket = world.start_daemon();
        lists_and_calls(revision, || {
            StreamableHttpClientTransport::from_unix_socket(
                socket.to_str().unwrap(),
                "http://localhost/mcp",
            )
        });
    }
);

each_revision!(
    rmcp_lists_and_calls_through_serve,
    [Nov2025, Jul2026],
    |revision| {
        let world = World::with_server(Fake::demo());
        lists_and_calls(revision, || {
            let mut serve = Command::from(world.mcpx(["serve"]).into_command());
            let serve = serve
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .spawn()
                .unwrap();
            (serve.stdout.unwrap(), serve.stdin.unwrap())
        });
    }
);
