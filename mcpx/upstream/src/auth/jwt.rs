//! Signs client assertions (RFC 7523) and DPoP proofs (RFC 9449).

use std::fs::File;
use std::io::Read;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use mcpx_config::PrivateKey;
use reqwest::{Method, Url};
use ring::rand::{SecureRandom, SystemRandom};
use ring::signature::{
    ECDSA_P256_SHA256_FIXED_SIGNING as ES256, EcdsaKeyPair, KeyPair, RSA_PKCS1_SHA256, RsaKeyPair,
};
use rustls::pki_types::PrivateKeyDer;
use rustls::pki_types::pem::PemObject;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::vault::now_ms;
use super::web::bare;

const ASSERTION_SECONDS: u64 = 300;
const MAX_KEY_BYTES: u64 = 64 << 10;
const RANDOM: &str = "the system gives random numbers";

pub(super) enum Key {
    Curve(Box<EcdsaKeyPair>),
    Rsa(Box<RsaKeyPair>),
}

pub(super) fn random_id() -> String {
    let mut bytes = [0; 16];
    SystemRandom::new().fill(&mut bytes).expect(RANDOM);
    BASE64.encode(bytes)
}

/// In the form that `proof` takes.
pub(super) fn new_dpop_key() -> String {
    BASE64.encode(EcdsaKeyPair::generate_pkcs8(&ES256, &SystemRandom::new()).expect(RANDOM))
}

/// `None` if the key is damaged.
pub(super) fn proof(
    key: &str,
    (method, url): (&Method, &Url),
    nonce: Option<String>,
    access_token: Option<&str>,
) -> Option<String> {
    let der = BASE64.decode(key).ok()?;
    let pair = EcdsaKeyPair::from_pkcs8(&ES256, &der, &SystemRandom::new()).ok()?;
    let (x, y) = pair.public_key().as_ref()[1..].split_at(32);
    let jwk = json!({ "kty": "EC", "crv": "P-256", "x": BASE64.encode(x), "y": BASE64.encode(y) });
    let mut claims = json!({ "htm": method.as_str(), "htu": bare(url).as_str() });
    if let Some(nonce) = nonce {
        claims["nonce"] = nonce.into();
    }
    if let Some(token) = access_token {
        claims["ath"] = BASE64.encode(Sha256::digest(token)).into();
    }
    Some(Key::Curve(pair.into()).sign(json!({ "typ": "dpop+jwt", "jwk": jwk }), claims))
}

impl Key {
    pub(super) fn load(source: &PrivateKey) -> Result<Self, String> {
        let (name, text) = match source {
            // A variable often holds its line breaks as `\n`.
            PrivateKey::Text(text) => ("`auth.privateKey`".to_owned(), text.replace(r"\n", "\n")),
            PrivateKey::File(path) => {
                let mut bytes = Vec::new();
                let read = |file: File| file.take(MAX_KEY_BYTES).read_to_end(&mut bytes);
                (File::open(path).and_then(read))
                    .map_err(|cause| format!("cannot read {}: {cause}", path.display()))?;
                let text = String::from_utf8_lossy(&bytes).into_owned();
                (path.display().to_string(), text)
            }
        };
        let lines = text.trim_start_matches('\u{feff}').split(['\r', '\n']);
        let lines = lines.map(str::trim).filter(|line| !line.is_empty());
        Self::from_pem(&(Vec::from_iter(lines).join("\n") + "\n"))
            .ok_or_else(|| format!("{name} holds no unencrypted P-256 or RSA private key in PEM"))
    }

    fn from_pem(text: &str) -> Option<Self> {
        let (key, random) = (
            PrivateKeyDer::from_pem_slice(text.as_bytes()).ok()?,
            SystemRandom::new(),
        );
        let der = key.secret_der();
        // SEC 1 has the scalar near its start, and the point at its end. ring checks that they agree.
        let sec1 = || {
            let (scalar, point) = (der.get(7..39)?, der.get(der.len().checked_sub(65)?..)?);
            EcdsaKeyPair::from_private_key_and_public_key(&ES256, scalar, point, &random).ok()
        };
        let curve = (EcdsaKeyPair::from_pkcs8(&ES256, der, &random).ok()).or_else(sec1);
        let rsa = || RsaKeyPair::from_pkcs8(der).or_else(|_| RsaKeyPair::from_der(der));
        match curve {
            Some(pair) => Some(Self::Curve(pair.into())),
            None => Some(Self::Rsa(rsa().ok()?.into())),
        }
    }

    pub(super) fn assertion(&self, key_id: Option<&str>, client: &str, issuer: &str) -> String {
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
        let signature = match self {
            Self::Curve(pair) => {
                BASE64.encode(pair.sign(&random, signed.as_bytes()).expect(RANDOM))
            }
            Self::Rsa(pair) => {
                let mut bytes = vec![0; pair.public().modulus_len()];
                (pair.sign(&RSA_PKCS1_SHA256, &random, signed.as_bytes(), &mut bytes))
                    .expect(RANDOM);
                BASE64.encode(bytes)
            }
        };
        format!("{signed}.{signature}")
    }
}
