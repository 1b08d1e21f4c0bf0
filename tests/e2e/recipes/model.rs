//! A stand-in for an OpenAI-compatible endpoint.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};
use std::thread;

use mcpx_harness::{Value, World, json, setup};

/// Holds the head and the body of each request.
pub(crate) struct Model(Arc<Mutex<Vec<(String, Value)>>>);

pub(super) fn saying(text: &str) -> (u16, Value) {
    (
        200,
        json!({"choices": [{"message": {"role": "assistant", "content": text}}]}),
    )
}

impl Model {
    /// Becomes the world's model, and gives these answers in turn.
    pub(crate) fn of<const COUNT: usize>(world: &World, answers: [(u16, Value); COUNT]) -> Self {
        let listener = setup(|| TcpListener::bind("127.0.0.1:0").unwrap());
        let url = format!("http://{}/v1/", listener.local_addr().unwrap());
        world
            .set("prompt.modelUrl", url)
            .set("prompt.model", "small");
        let requests = Arc::<Mutex<Vec<_>>>::default();
        let record = requests.clone();
        thread::spawn(move || {
            for (status, answer) in answers {
                let mut stream = BufReader::new(listener.accept().unwrap().0);
                let lines = stream.by_ref().lines().map(Result::unwrap);
                let head = Vec::from_iter(lines.take_while(|line| !line.is_empty()));
                let length = head
                    .iter()
                    .find_map(|it| it.strip_prefix("content-length: "));
                let body = stream.by_ref().take(length.unwrap().parse().unwrap());
                let body = serde_json::from_reader(body).unwrap();
                record.lock().unwrap().push((head.join("\n"), body));
                let response = format!("HTTP/1.0 {status} Status\r\n\r\n{answer}");
                let _ = stream.get_mut().write_all(response.as_bytes());
            }
        });
        Self(requests)
    }

    pub(crate) fn requests(&self) -> Vec<(String, Value)> {
        self.0.lock().unwrap().clone()
    }
}
