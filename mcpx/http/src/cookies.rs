//! The cookies that one connection has been given, by which a load balancer finds its node again.

use std::sync::Mutex;

use cookie_store::{Cookie, CookieStore};
use reqwest::header::{HeaderValue, SET_COOKIE};
use reqwest::{Response, Url};

const MAX_COOKIES: usize = 32;
const MAX_COOKIE_BYTES: usize = 4096;

#[derive(Default)]
pub(crate) struct Jar(Mutex<CookieStore>);

impl Jar {
    /// Stores the cookies that a response sets, and gives their values.
    pub(crate) fn keep(&self, response: &Response) -> Vec<String> {
        let (url, mut store) = (response.url(), self.0.lock().unwrap());
        let headers = response.headers().get_all(SET_COOKIE).iter();
        let texts = headers.filter_map(|header| header.to_str().ok());
        let texts = texts.filter(|text| text.len() <= MAX_COOKIE_BYTES);
        let mut values = Vec::new();
        for cookie in texts.filter_map(|text| Cookie::parse(text.to_owned(), url).ok()) {
            let is_replaced = |old: &Cookie<'_>| {
                old.name() == cookie.name()
                    && old.path == cookie.path
                    && old.domain == cookie.domain
            };
            if store.iter_any().count() < MAX_COOKIES || store.iter_any().any(is_replaced) {
                let value = cookie.value().to_owned();
                values.extend(store.insert(cookie, url).ok().map(|_| value));
            }
        }
        values
    }

    /// The `Cookie` header for a URL, if the jar has any for it. Those in `configured` go too,
    /// unless the server has replaced them.
    pub(crate) fn header(&self, url: &Url, configured: Option<&HeaderValue>) -> Option<String> {
        let store = self.0.lock().unwrap();
        let kept: Vec<_> = store.get_request_values(url).collect();
        if kept.is_empty() {
            return None;
        }
        let configured = configured.and_then(|header| header.to_str().ok());
        let configured = configured.into_iter().flat_map(|header| header.split(';'));
        let own = configured.filter_map(|pair| pair.trim().split_once('='));
        let own = own.filter(|(name, _)| kept.iter().all(|(other, _)| other != name));
        let pairs = own.chain(kept.iter().copied());
        let pairs: Vec<_> = pairs
            .map(|(name, value)| format!("{name}={value}"))
            .collect();
        Some(pairs.join("; "))
    }
}
