//! HTTP as servers really speak it: through TLS, compressed, and past no proxy on loopback.

use mcpx_harness::{Fake, MockServer, Transport, World, json, setup};

/// A response with these headers and this body.
fn response(headers: &str, body: &[u8]) -> Vec<u8> {
    let length = body.len();
    let head = format!("200 OK\r\ncontent-length: {length}\r\n{headers}\r\n\r\n");
    [head.as_bytes(), body].concat()
}

/// Starts a server that always gives this response, and returns its URL.
fn serve(headers: &str, body: &[u8]) -> String {
    let response = response(headers, body);
    MockServer::start(move |_| response.clone()).url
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
    let tls = move |socket| {
        let connection = rustls::ServerConnection::new(config.clone()).unwrap();
        rustls::StreamOwned::new(connection, socket)
    };
    let api = MockServer::start_wrapped(tls, |_| response("content-type: text/plain", b"private"));
    let world = with_api(&api.url.replace("http://127.0.0.1", "https://localhost"));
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
        let world = with_api(&serve(headers, &body));
        assert_eq!(world.mcpx(["call", "shop.get"]).stdout(), printed);
    }
    let world = with_api(&serve("content-encoding: odd", b"x"));
    world
        .mcpx(["call", "shop.get"])
        .assert()
        .code(1)
        .stderr(mcpx_harness::contains("encoding `odd`"));
}

#[test]
fn loopback_never_goes_through_a_proxy() {
    let proxy = MockServer::start(|_| "502 No\r\n\r\n");
    let world = World::with_server(Fake::tools(["a"]).over(Transport::Http));
    let url = serve("content-type: text/plain", b"direct").replace("127.0.0.1", "localhost");
    let source = format!("await (await fetch('{url}')).text()");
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
