//! The content of prompts and resources: mended where its meaning is plain, and else refused.

use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD, Engine};
use mcpx_wire::{Object, Rule};
use mime_guess::Mime;

use super::uris;
use crate::relay::{Action, is_round};

pub(super) const WELL_FORMED: Rule = Rule("content.well-formed");

/// The error says what is wrong.
type Mended = Result<Object, String>;

pub(crate) fn mend(action: Action, result: Object) -> Mended {
    let (member, mend_item): (_, fn(Object) -> Mended) = match action {
        Action::Prompt if !is_round(&result) => ("messages", message),
        Action::Read if !is_round(&result) => ("contents", with_good_blob),
        _ => return Ok(result),
    };
    let missing = || format!("its `{member}` is missing or not an array of objects");
    let items = result.get::<Vec<Object>>(member).ok_or_else(missing);
    let mended = items.and_then(|items| {
        let numbered = items.into_iter().enumerate().map(|(at, item)| {
            mend_item(item).map_err(|fault| format!("in its `{member}[{at}]`, {fault}"))
        });
        numbered.collect::<Result<Vec<_>, _>>()
    });
    match mended {
        Ok(items) => Ok(result.with(member, &items)),
        Err(fault) if WELL_FORMED.refuses(true) => Err(fault),
        Err(_) => Ok(result),
    }
}

fn message(message: Object) -> Mended {
    let block: Object = message.get("content").unwrap_or_default();
    let block = match block.get::<&str>("type") {
        Some("image" | "audio") if has_mime_type(&block) => in_base64(block, "data")?,
        Some("image" | "audio") => return Err("`mimeType` is missing or no MIME type".to_owned()),
        Some("resource") => {
            let resource = embedded(block.get("resource").unwrap_or_default())?;
            block.with("resource", &resource)
        }
        _ => return Ok(message),
    };
    Ok(message.with("content", &block))
}

fn embedded(mut resource: Object) -> Mended {
    let uri = resource.text("uri").filter(|it| uris::scheme(it).is_some());
    let uri = uri.ok_or("the resource's `uri` is missing or no URI")?;
    resource.set("uri", &uris::escaped(&uri));
    let kind = match (has(&resource, "blob"), resource.text("text")) {
        (true, _) => mime_guess::from_path(&uri).first_or_octet_stream(),
        (false, Some(_)) => mime_guess::mime::TEXT_PLAIN,
        (false, None) => return Err("the resource has neither `text` nor `blob`".to_owned()),
    };
    if !has_mime_type(&resource) {
        resource.set("mimeType", kind.essence_str());
    }
    with_good_blob(resource)
}

fn with_good_blob(resource: Object) -> Mended {
    if has(&resource, "blob") {
        return in_base64(resource, "blob");
    }
    Ok(resource)
}

/// Servers also write it in lines, without padding, in the alphabet of URLs, or as a data URL.
fn in_base64(holder: Object, key: &str) -> Mended {
    let fault = || format!("`{key}` is not Base64");
    let text = holder.text(key).ok_or_else(fault)?;
    if BASE64_STANDARD.decode(&text).is_ok() {
        return Ok(holder);
    }
    let digits = text.split_once(";base64,").map_or(&*text, |parts| parts.1);
    let digits = (digits.replace(['\r', '\n'], "").replace('-', "+")).replace('_', "/");
    let bytes = BASE64_STANDARD_NO_PAD.decode(digits.trim_end_matches('='));
    Ok(holder.with(key, &BASE64_STANDARD.encode(bytes.map_err(|_| fault())?)))
}

fn has(holder: &Object, key: &str) -> bool {
    holder.raw(key).is_some_and(|json| json.get() != "null")
}

fn has_mime_type(holder: &Object) -> bool {
    let parsed = holder.text("mimeType").and_then(|it| it.parse().ok());
    parsed.is_some_and(|it: Mime| !it.subtype().as_str().is_empty())
}
