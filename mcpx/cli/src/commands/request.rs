//! `request`: relays one request, for a program that can run a command but cannot reach the daemon.

use std::io::BufRead;

use mcpx_wire::MAX_MESSAGE_BYTES;

use super::App;
use crate::error::{Error, Result};
use crate::tree::Request;
use crate::{input, output};

impl App {
    pub(super) fn request(&self, Request { method, path, body }: Request) -> Result {
        if !path.starts_with("/v1/") || !path.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(Error::usage(
                "the path must start with /v1/, and be percent-encoded",
            ));
        }
        let body = input::or_stdin(&body.unwrap_or_default(), MAX_MESSAGE_BYTES)?;
        let client = self.context.connect()?;
        let response = client.send_raw(&method.to_uppercase(), &path, body.as_bytes())?;
        let mut response = response.ok()?;
        while !output::has_lost_reader() {
            let part = response.body.fill_buf().map_err(Error::Disconnected)?;
            if part.is_empty() {
                break;
            }
            output::write(part)?;
            let length = part.len();
            response.body.consume(length);
        }
        Ok(())
    }
}
