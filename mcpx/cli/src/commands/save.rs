//! `call --save`: writes the images and other binary blocks of a result to files.

use std::fs::File;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use mcpx_wire::{Object, content};

use crate::error::{Error, Result};

const MAX_STEM_CHARS: usize = 100;

/// The result with the path of a new file in `directory` in place of each binary block.
pub(super) fn binary_blocks(result: &Object, tool: &str, directory: &Path) -> Result<Object> {
    let mut blocks = content::blocks(result);
    if !blocks.iter().any(is_binary) {
        return Ok(result.clone());
    }
    for block in &mut blocks {
        let Some((data, media_type)) = payload(block) else {
            continue;
        };
        let bytes = BASE64_STANDARD.decode(data);
        let bytes = bytes.map_err(Error::cannot("decode a block of the result"))?;
        let path = write_new(directory, tool, extension(&media_type), &bytes)?;
        *block = content::text_block(&path.to_string_lossy());
    }
    Ok(result.clone().with("content", &blocks))
}

pub(super) fn is_binary(block: &Object) -> bool {
    payload(block).is_some()
}

/// The base64 and the media type of an image, of audio, or of an embedded resource.
fn payload(block: &Object) -> Option<(String, String)> {
    let resource = block.get::<Object>("resource");
    let (holder, key) = resource.as_ref().map_or((block, "data"), |it| (it, "blob"));
    Some((
        holder.text(key)?,
        holder.text("mimeType").unwrap_or_default(),
    ))
}

/// Only these are known, so that a server cannot name a file as a program.
fn extension(media_type: &str) -> &'static str {
    match media_type.split(';').next().unwrap_or_default() {
        "application/gzip" => "gz",
        "application/pdf" => "pdf",
        "application/zip" => "zip",
        "audio/mpeg" | "audio/mp3" => "mp3",
        "audio/ogg" => "ogg",
        "audio/wav" | "audio/x-wav" => "wav",
        "image/gif" => "gif",
        "image/jpeg" | "image/jpg" => "jpg",
        "image/png" => "png",
        "image/svg+xml" => "svg",
        "image/webp" => "webp",
        _ => "bin",
    }
}

/// Writes `TOOL-N.EXTENSION`, with the first number that no file has.
fn write_new(directory: &Path, tool: &str, extension: &str, bytes: &[u8]) -> Result<PathBuf> {
    let stem: String = tool.chars().take(MAX_STEM_CHARS).collect();
    let stem = stem.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
    let mut number = 1;
    loop {
        let path = directory.join(format!("{stem}-{number}.{extension}"));
        match File::create_new(&path).and_then(|mut file| file.write_all(bytes)) {
            Ok(()) => return Ok(path),
            Err(error) if error.kind() == ErrorKind::AlreadyExists => number += 1,
            Err(error) => return Err(Error::cannot(&format!("write {}", path.display()))(error)),
        }
    }
}
