//! A stand-in for an OpenAI-compatible endpoint.

use mcpx_harness::{MockServer, Value, World, json};

pub(super) fn saying(text: &str) -> (u16, Value) {
    let message = json!({"role": "assistant", "content": text});
    (200, json!({"choices": [{"message": message}]}))
}

/// Starts the world's model, which gives these statuses and bodies in turn, and then fails.
pub(crate) fn mock_model<const N: usize>(world: &World, answers: [(u16, Value); N]) -> MockServer {
    let mut answers = answers.into_iter();
    let model = MockServer::start(move |_| {
        let (status, body) = answers.next().unwrap_or((500, json!("no answer is left")));
        format!("{status} Status\r\n\r\n{body}")
    });
    world.set("prompt.modelUrl", format!("{}/v1/", model.url));
    world.set("prompt.model", "small");
    model
}
