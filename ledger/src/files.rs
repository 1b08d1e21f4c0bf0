//! Reading files as people save them, and writing files that are never seen half-written.

use std::fs::{self, File, Permissions};
use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::error::{AtPath, Error, Result};

/// The longest line of a ledger, registry or record file.
const MAX_LINE_BYTES: u64 = 1 << 20;

fn open(path: &Path) -> Result<impl BufRead + use<>> {
    let decoder = DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(File::open(path).at(path)?);
    Ok(BufReader::with_capacity(1 << 16, decoder))
}

pub fn read_text(path: &Path) -> Result<String> {
    io::read_to_string(open(path)?).at(path)
}

/// Gives `visit` each line that is not blank. What it refuses is named by file and line.
pub fn for_each_line(path: &Path, mut visit: impl FnMut(&str) -> Result<(), String>) -> Result<()> {
    let mut reader = open(path)?;
    let mut bytes = Vec::new();
    for number in 1.. {
        bytes.clear();
        let mut limited = reader.by_ref().take(MAX_LINE_BYTES + "\r\n".len() as u64);
        if limited.read_until(b'\n', &mut bytes).at(path)? == 0 {
            break;
        }
        let line = bytes.strip_suffix(b"\n").unwrap_or(&bytes);
        let length = line.strip_suffix(b"\r").unwrap_or(line).len();
        let outcome = match str::from_utf8(&bytes).map(str::trim) {
            _ if length as u64 > MAX_LINE_BYTES => Err("the line is over 1 MiB long".into()),
            Err(_) => Err("the line is not UTF-8".into()),
            Ok("") => Ok(()),
            Ok(line) => visit(line),
        };
        outcome.map_err(|cause| Error::malformed(path, number, cause))?;
    }
    Ok(())
}

/// Parses one line of JSON Lines, which must be an object.
pub fn parse_line<'a, T: Deserialize<'a>>(line: &'a str) -> Result<T, String> {
    if !line.starts_with('{') {
        return Err("malformed line: expected a JSON object".into());
    }
    serde_json::from_str(line).map_err(|error| {
        let fault = if error.is_eof() { "torn" } else { "malformed" };
        format!("{fault} line: {error}").replace(" at line 1 column ", " at column ")
    })
}

pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    serde_json::from_str(&read_text(path)?).at(path)
}

pub fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    write_with(path, |out| Ok(serde_json::to_writer(out, value)?))
}

pub fn write_text(path: &Path, text: &str) -> Result<()> {
    write_with(path, |out| out.write_all(text.as_bytes()))
}

/// Replaces `path` whole, or not at all.
pub fn write_with(path: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let fill_file = |file: &File| {
        let mut out = BufWriter::new(file);
        fill(&mut out).and_then(|()| out.flush()).at(path)
    };
    // A rename would replace a link or a device, such as `/dev/stdout`, and not write to it.
    if path.symlink_metadata().is_ok_and(|found| !found.is_file()) {
        return fill_file(&File::create(path).at(path)?);
    }
    let absolute = std::path::absolute(path).at(path)?;
    let directory = absolute.parent().unwrap_or(&absolute);
    fs::create_dir_all(directory).at(directory)?;
    let draft = tempfile::Builder::new()
        .permissions(Permissions::from_mode(0o666))
        .tempfile_in(directory)
        .at(path)?;
    fill_file(draft.as_file())?;
    draft.persist(path).map(drop).at(path)
}

pub fn print(text: &str) -> Result<()> {
    print_with(|out| out.write_all(text.as_bytes()))
}

/// Prints a result. A reader that has gone away, such as `head`, is no error.
pub fn print_with(fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    match fill(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written.at("standard output"),
    }
}
