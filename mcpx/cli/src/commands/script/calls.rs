//! A script's tool calls, over connections that stay open. Closing one cancels its call.

use std::future::ready;
use std::io;

use mcpx_api::{CallRequest, Op, Relayed, ops};
use mcpx_wire::to_json;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::net::{TcpStream, UnixStream};

use crate::client::{Client, lost, parse, refusal};
use crate::error::Result;
use crate::stream::Stream;

trait Socket: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Socket for T {}

pub(super) struct Line {
    socket: BufReader<Box<dyn Socket>>,
    headers: String,
}

impl Line {
    pub(super) fn new(client: Client) -> io::Result<Self> {
        let (stream, headers) = client.into_parts();
        let socket: Box<dyn Socket> = match stream {
            Stream::Unix(it) => Box::new(
                it.set_nonblocking(true)
                    .and_then(|()| UnixStream::from_std(it))?,
            ),
            Stream::Tcp(it) => Box::new(
                it.set_nonblocking(true)
                    .and_then(|()| TcpStream::from_std(it))?,
            ),
        };
        Ok(Self {
            socket: BufReader::new(socket),
            headers,
        })
    }

    /// A call is never sent twice, so one that the daemon has closed must be noticed beforehand.
    pub(super) async fn is_open(&mut self) -> bool {
        tokio::select! {
            biased;
            _ = self.socket.fill_buf() => false,
            () = ready(()) => true,
        }
    }

    pub(super) async fn call(&mut self, request: &CallRequest) -> Result<Relayed> {
        match self.exchange(to_json(request).get()).await.map_err(lost)? {
            (200, body) => parse(&body),
            (status, body) => Err(refusal(status, &body)),
        }
    }

    async fn exchange(&mut self, body: &str) -> io::Result<(u16, Vec<u8>)> {
        let (route, headers, length) = (ops::CallTool::ROUTE.id, &self.headers, body.len());
        let request = format!(
            "{route} HTTP/1.0\r\n{headers}connection: keep-alive\r\ncontent-length: {length}\r\n\r\n{body}"
        );
        self.socket.write_all(request.as_bytes()).await?;
        let mut head = String::new();
        while self.socket.read_line(&mut head).await? > "\r\n".len() {}
        let status = head.split(' ').nth(1).and_then(|code| code.parse().ok());
        let length = head
            .lines()
            .filter_map(|line| line.split_once(':'))
            .find_map(|(name, value)| {
                name.eq_ignore_ascii_case("content-length")
                    .then(|| value.trim().parse().ok())?
            });
        let (status, length) = status
            .zip(length)
            .ok_or_else(|| io::Error::other("it ended without an answer"))?;
        let mut body = Vec::new();
        (&mut self.socket)
            .take(length)
            .read_to_end(&mut body)
            .await?;
        Ok((status, body))
    }
}
