//! Signs client assertions (RFC 7523) and DPoP proofs (RFC 9449).

use std::fs::File;
use std::io::Read;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use mcpx_config::PrivateKey;
use mcpx_wire::{blocking, strip_bom};
use reqwest::{Method, Url};
use ring::rand::{SecureRandom, SystemRandom};
use ring::signature::{
    ECDSA_P256_SHA256_FIXED_SIGNING as ES256, EcdsaKeyPair, KeyPair, RSA_PKCS1_SHA256, RsaKeyPair,
};
use rustls::pki_types::PrivateKeyDer;
use rustls::pki_types::pem::PemObject;
use sec1::EcPrivateKey;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::endpoint::without_credentials;
use crate::error::FlowError;
use crate::token_store::now_ms;

const ASSERTION_SECONDS: u64 = 300;
const MAX_KEY_BYTES: u64 = 64 << 10;
const RANDOM: &str = "the system gives random numbers";

pub(crate) enum Key {
    Curve(Box<EcdsaKeyPair>),
    Rsa(Box<RsaKeyPair>),
}

pub(crate) fn random_id() -> String {
    let mut bytes = [0; 16];
    SystemRandom::new().fill(&mut bytes).expect(RANDOM);
    BASE64.encode(bytes)
}

/// A new DPoP key, in the form that `proof` takes.
pub(crate) fn new_dpop_key() -> String {
    BASE64.encode(EcdsaKeyPair::generate_pkcs8(&ES256, &SystemRandom::new()).expect(RANDOM))
}

/// A DPoP proof for one request, or `None` if the key is damaged.
pub(crate) fn proof(
    key: &str,
    (method, url): (&Method, &Url),
    nonce: Option<String>,
    access_token: Option<&str>,
) -> Option<String> {
    let der = BASE64.decode(key).ok()?;
    let pair = EcdsaKeyPair::from_pkcs8(&ES256, &der, &SystemRandom::new()).ok()?;
    let (x, y) = pair.public_key().as_ref()[1..].split_at(32);
    let jwk = json!({ "kty": "EC", "crv": "P-256", "x": BASE64.encode(x), "y": BASE64.encode(y) });
    let mut claims = json!({ "htm": method.as_str(), "htu": without_credentials(url).as_str() });
    if let Some(nonce) = nonce {
        claims["nonce"] = nonce.into();
    }
    if let Some(token) = access_token {
        claims["ath"] = BASE64.encode(Sha256::digest(token)).into();
    }
    Some(Key::Curve(pair.into()).sign(json!({ "typ": "dpop+jwt", "jwk": jwk }), claims))
}

impl Key {
    #[expect(
        clippy::disallowed_methods,
        reason = "`blocking::run` takes it off the runtime"
    )]
    pub(crate) fn load(source: &PrivateKey) -> Result<Self, FlowError> {
        let (name, text) = match source {
            // A variable often holds its line breaks as `\n`.
            PrivateKey::Text(text) => ("`auth.privateKey`".to_owned(), text.replace(r"\n", "\n")),
            PrivateKey::File(path) => {
                let mut bytes = Vec::new();
                let read = |file: File| file.take(MAX_KEY_BYTES).read_to_end(&mut bytes);
                blocking::run(|| File::open(path).and_then(read))
                    .map_err(|cause| FlowError::UnreadableKey(path.clone(), cause))?;
                let text = String::from_utf8_lossy(&bytes).into_owned();
                (path.display().to_string(), text)
            }
        };
        let lines = strip_bom(&text).split(['\r', '\n']);
        let lines = lines.map(str::trim).filter(|line| !line.is_empty());
        let pem: String = lines.flat_map(|line| [line, "\n"]).collect();
        Self::from_pem(&pem).ok_or(FlowError::UnusableKey(name))
    }

    fn from_pem(text: &str) -> Option<Self> {
        let key = PrivateKeyDer::from_pem_slice(text.as_bytes()).ok()?;
        let (der, random) = (key.secret_der(), SystemRandom::new());
        let sec1 = || {
            let key = EcPrivateKey::try_from(der).ok()?;
            let (scalar, point) = (key.private_key, key.public_key?);
            EcdsaKeyPair::from_private_key_and_public_key(&ES256, scalar, point, &random).ok()
        };
        let pkcs8 = EcdsaKeyPair::from_pkcs8(&ES256, der, &random).ok();
        let rsa = || RsaKeyPair::from_pkcs8(der).or_else(|_| RsaKeyPair::from_der(der));
        match pkcs8.or_else(sec1) {
            Some(pair) => Some(Self::Curve(pair.into())),
            None => Some(Self::Rsa(rsa().ok()?.into())),
        }
    }

    pub(crate) fn assertion(&self, key_id: Option<&str>, client: &str, issuer: &str) -> String {
        let mut header = json!({ "typ": "JWT" });
        if let Some(id) = key_id {
            header["kid"] = id.into();
        }
        let end = now_ms() / 1000 + ASSERTION_SECONDS;
        let claims = json!({ "iss": client, "sub": client, "aud": issuer, "exp": end });
        self.sign(header, claims)
    }

    fn sign(&self, mut header: Value, mut claims: Value) -> String {
        header["alg"] = match self {
            Self::Curve(_) => "ES256".into(),
            Self::Rsa(_) => "RS256".into(),
        };
        claims["jti"] = random_id().into();
        claims["iat"] = (now_ms() / 1000).into();
        let parts = [header, claims].map(|part| BASE64.encode(part.to_string()));
        let (signed, random) = (parts.join("."), SystemRandom::new());
        let message = signed.as_bytes();
        let signature = match self {
            Self::Curve(pair) => BASE64.encode(pair.sign(&random, message).expect(RANDOM)),
            Self::Rsa(pair) => {
                let mut bytes = vec![0; pair.public().modulus_len()];
                pair.sign(&RSA_PKCS1_SHA256, &random, message, &mut bytes)
                    .expect(RANDOM);
                BASE64.encode(bytes)
            }
        };
        format!("{signed}.{signature}")
    }
}
