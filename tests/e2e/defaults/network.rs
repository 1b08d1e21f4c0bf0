//! HTTP as servers really speak it: through TLS, compressed, and past no proxy on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::thread;

use mcpx_harness::{Fake, Transport, World, json, setup};

use crate::client::stub::Stub;

/// Answers every request with these headers and this body, through whatever `wrap` makes of it.
fn serve<Stream: Read + Write>(
    headers: &str,
    body: Vec<u8>,
    wrap: impl Fn(std::net::TcpStream) -> Stream + Send + 'static,
) -> u16 {
    let listener = setup(|| TcpListener::bind("127.0.0.1:0").unwrap());
    let port = listener.local_addr().unwrap().port();
    let head = format!(
        "HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: {}\r\n{headers}\r\n\r\n",
        body.len()
    );
    thread::spawn(move || {
        for mut client in listener.incoming().flatten().map(wrap) {
            let lines = BufReader::new(&mut client).lines().map_while(Result::ok);
            lines.take_while(|line| !line.is_empty()).for_each(drop);
            let _ = client.write_all(&[head.as_bytes(), &body].concat());
        }
    });
    port
}

/// A world whose API `shop` has the one operation `get`, at this URL.
fn with_api(url: &str) -> World {
    let spec = json!({"openapi": "3.0.3", "servers": [{"url": url}], "paths": {"/": {"get": {"operationId": "get"}}}});
    crate::apis::with_api(&spec, json!({}))
}

/// macOS takes its authorities from the keychain alone.
#[cfg(target_os = "linux")]
#[test]
fn tls_reaches_a_server_only_if_its_certificate_is_trusted() {
    use rustls::pki_types::pem::PemObject;
    use rustls::pki_types::{CertificateDer, PrivateKeyDer};

    const CERTIFICATE: &[u8] = include_bytes!("tls/certificate.pem");
    #[allow(deprecated, reason = "it is the provider that the gateway builds")]
    let provider = rustls::crypto::ring::default_provider();
    let config = rustls::ServerConfig::builder_with_provider(provider.into());
    let chain = vec![CertificateDer::from_pem_slice(CERTIFICATE).unwrap()];
    let key = PrivateKeyDer::from_pem_slice(include_bytes!("tls/key.pem")).unwrap();
    let config = config
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth();
    let config = std::sync::Arc::new(config.with_single_cert(chain, key).unwrap());
    let port = serve(
        "content-type: text/plain",
        b"private".into(),
        move |stream| {
            rustls::StreamOwned::new(
                rustls::ServerConnection::new(config.clone()).unwrap(),
                stream,
            )
        },
    );
    let world = with_api(&format!("https://localhost:{port}"));
    world.mcpx(["call", "shop.get"]).assert().code(1);

    world.mcpx(["stop"]).stdout();
    let trusting = world
        .mcpx(["call", "shop.get"])
        .env("SSL_CERT_FILE", world.write("ca.pem", CERTIFICATE));
    assert_eq!(trusting.stdout(), "private\n");
}

#[test]
fn an_apis_response_is_decoded_as_its_headers_say() {
    let zipped = setup(|| {
        World::new()
            .run("gzip")
            .stdin(r#"{"n":1}"#)
            .assert()
            .get_output()
            .stdout
            .clone()
    });
    for (headers, body, printed) in [
        (
            "content-type: application/json\r\ncontent-encoding: gzip",
            zipped,
            "{\"n\":1}\n",
        ),
        (
            "content-type: text/plain; charset=ISO-8859-1",
            b"caf\xe9".into(),
            "café\n",
        ),
        (
            "content-type: application/json; charset=\"utf-16le\"",
            b"[\x001\x00]\x00".into(),
            "[1]\n",
        ),
    ] {
        let world = with_api(&format!(
            "http://127.0.0.1:{}",
            serve(headers, body, |it| it)
        ));
        assert_eq!(world.mcpx(["call", "shop.get"]).stdout(), printed);
    }
    let world = with_api(&format!(
        "http://127.0.0.1:{}",
        serve("content-encoding: odd", b"x".into(), |it| it)
    ));
    world
        .mcpx(["call", "shop.get"])
        .assert()
        .code(1)
        .stderr(mcpx_harness::contains("encoding `odd`"));
}

#[test]
fn loopback_never_goes_through_a_proxy() {
    let proxy = Stub::new(|_, _| "502 No\r\n\r\n".to_owned());
    let world = World::with_server(Fake::tools(["a"]).over(Transport::Http));
    let port = serve("content-type: text/plain", b"direct".into(), |it| it);
    let source = format!("await (await fetch('http://localhost:{port}')).text()");
    let printed = [
        vec!["call", "fake.a"],
        vec!["exec", "--permissions", "all", &source],
    ]
    .map(|args| {
        let run = world
            .mcpx(args)
            .env_remove("NO_PROXY")
            .env_remove("no_proxy");
        super::said(
            run.env("HTTP_PROXY", &proxy.url)
                .env("http_proxy", &proxy.url),
        )
    });
    assert_eq!(proxy.heads(), [""; 0]);
    assert_eq!(printed, ["a\n", "direct\n"]);
}
