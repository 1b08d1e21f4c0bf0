//! Relays one request, for a program that can run a command but cannot reach the daemon itself.

use std::io::{self, BufRead, Read};

use mcpx_config::scripts;
use mcpx_wire::MAX_MESSAGE_BYTES;

use super::App;
use crate::client::{lost, refusal};
use crate::error::{Error, Result};
use crate::output;
use crate::tree::Request;

impl App {
    pub(super) fn request(&self, Request { method, path, body }: Request) -> Result {
        if !path.starts_with("/v1/") || !path.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(Error::usage(
                "the path must start with /v1/, and be percent-encoded",
            ));
        }
        let body = match body.as_deref() {
            Some("-") => scripts::read(io::stdin(), MAX_MESSAGE_BYTES)
                .map_err(Error::cannot("read stdin"))?,
            _ => body.unwrap_or_default(),
        };
        let client = self.local.connect()?;
        let mut response = client.send(&method.to_uppercase(), &path, body.as_bytes())?;
        if response.status != 200 {
            let mut body = Vec::new();
            response.body.read_to_end(&mut body).map_err(lost)?;
            return Err(refusal(response.status, &body));
        }
        while !output::has_lost_reader() {
            let part = response.body.fill_buf().map_err(lost)?;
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
