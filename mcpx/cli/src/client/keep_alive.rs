//! A client's connection in asynchronous form, for a script's many calls. Dropping it cancels one.

use std::future::ready;
use std::io;

use mcpx_api::{CallRequest, Op, Relayed, ops};
use mcpx_wire::to_json;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;

use super::http::{self, Head};
use super::{Client, error_of, log_response, parse};
use crate::error::{Error, Result};

pub(crate) struct KeepAlive {
    socket: BufReader<UnixStream>,
    headers: String,
}

impl KeepAlive {
    pub(crate) fn new(client: Client) -> io::Result<Self> {
        client.socket.set_nonblocking(true)?;
        Ok(Self {
            socket: BufReader::new(UnixStream::from_std(client.socket)?),
            headers: client.headers,
        })
    }

    /// Whether the daemon has kept it open. A call is never sent twice, so this is checked first.
    pub(crate) async fn is_open(&mut self) -> bool {
        tokio::select! {
            biased;
            _ = self.socket.fill_buf() => false,
            () = ready(()) => true,
        }
    }

    pub(crate) async fn call(&mut self, call: &CallRequest) -> Result<Relayed> {
        match self.exchange(call).await.map_err(Error::Disconnected)? {
            (200, body) => parse(&body),
            (status, body) => Err(error_of(status, &body)),
        }
    }

    async fn exchange(&mut self, call: &CallRequest) -> io::Result<(u16, Vec<u8>)> {
        let (route, body) = (ops::CallTool::ROUTE, to_json(call));
        let request = http::request(route.method, route.path, &self.headers, body.get().as_ref());
        self.socket.write_all(&request).await?;
        let (mut head, mut body) = (Vec::new(), Vec::new());
        while self.socket.read_until(b'\n', &mut head).await? > "\r\n".len() {}
        let head = Head::parse(&head)?;
        log_response(route.method, route.path, &head);
        let length = head.content_length();
        let length = length.ok_or_else(|| io::Error::other("its answer has no length"))?;
        let mut reader = (&mut self.socket).take(length);
        reader.read_to_end(&mut body).await?;
        Ok((head.status, body))
    }
}
