//! The native functions that the engine's own JavaScript calls. Scripts never see them.

use std::rc::Rc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use rquickjs::loader::Loader;
use rquickjs::loader::bundle::Bundle;
use rquickjs::{Ctx, Function, Object, Result};
use serde_json::json;
use url::{Url, form_urlencoded, quirks};

use super::channel::Channel;

/// The files of `js/` by name, as `build.rs` has compiled them.
const LIBRARIES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/libraries.rs"));

/// The function that one of the `LIBRARIES` exports.
pub(super) fn library<'js>(ctx: Ctx<'js>, name: String) -> Result<Function<'js>> {
    let (module, _) = Bundle(LIBRARIES).load(&ctx, &name, None)?.eval()?;
    module.get("default")
}

pub(super) fn object<'js>(ctx: &Ctx<'js>, channel: &Rc<Channel>) -> Result<Object<'js>> {
    let object = Object::new(ctx.clone())?;
    macro_rules! offer {
        ($name:literal, $function:expr) => {
            object.set($name, Function::new(ctx.clone(), $function)?)?
        };
    }
    let [sender, asker, receiver] = [(); 3].map(|()| channel.clone());
    offer!("send", move |json: String| sender.send(&json));
    offer!("askNow", move |json: String| asker.ask(&json));
    // A wait of infinity is no duration, and so has no end.
    offer!("receive", move |milliseconds: f64| {
        receiver.receive(Duration::try_from_secs_f64(milliseconds.max(0.0) / 1000.0).ok())
    });
    offer!("drain", |ctx: Ctx<'js>| {
        let failure = ctx.drain_jobs().err();
        failure.map(|failure| failure.into_value(&ctx)).transpose()
    });
    offer!("library", library);
    offer!("encode", |text: String| BASE64_STANDARD.encode(text));
    offer!("decode", decode);
    offer!("random", random);
    offer!("url", url);
    offer!("query", |text: String| {
        json!(form_urlencoded::parse(text.as_bytes()).collect::<Vec<_>>()).to_string()
    });
    offer!("escape", |text: String| {
        form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>()
    });
    Ok(object)
}

/// UTF-8 in base64, as text. Nothing if it is malformed and that is fatal.
fn decode(base64: String, is_fatal: bool) -> Option<String> {
    match String::from_utf8(BASE64_STANDARD.decode(base64).ok()?) {
        Ok(text) => Some(text),
        Err(_) if is_fatal => None,
        Err(error) => Some(String::from_utf8_lossy(error.as_bytes()).into_owned()),
    }
}

fn random(length: u32) -> String {
    let mut bytes = vec![0; length as usize];
    getrandom::fill(&mut bytes).expect("the system has a source of randomness");
    BASE64_STANDARD.encode(bytes)
}

/// The parts of a URL as JSON, once `part` has been set to `value`. Nothing if it is no URL.
fn url(text: String, base: Option<String>, part: String, value: String) -> Option<String> {
    let base = base.map(|base| Url::parse(&base)).transpose().ok()?;
    let mut url = Url::options().base_url(base.as_ref()).parse(&text).ok()?;
    // As in a browser, a part keeps its value if it cannot take the new one.
    match &*part {
        "protocol" => _ = quirks::set_protocol(&mut url, &value),
        "username" => _ = quirks::set_username(&mut url, &value),
        "password" => _ = quirks::set_password(&mut url, &value),
        "host" => _ = quirks::set_host(&mut url, &value),
        "hostname" => _ = quirks::set_hostname(&mut url, &value),
        "port" => _ = quirks::set_port(&mut url, &value),
        "pathname" => quirks::set_pathname(&mut url, &value),
        "search" => quirks::set_search(&mut url, &value),
        "hash" => quirks::set_hash(&mut url, &value),
        _ => {}
    }
    let parts = json!({
        "href": quirks::href(&url),
        "origin": quirks::origin(&url),
        "protocol": quirks::protocol(&url),
        "username": quirks::username(&url),
        "password": quirks::password(&url),
        "host": quirks::host(&url),
        "hostname": quirks::hostname(&url),
        "port": quirks::port(&url),
        "pathname": quirks::pathname(&url),
        "search": quirks::search(&url),
        "hash": quirks::hash(&url),
    });
    Some(parts.to_string())
}
