//! Verifies client assertions and DPoP proofs.

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use jiff::Timestamp;
use ring::signature::{self, UnparsedPublicKey, VerificationAlgorithm};
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::State;
use crate::http::Request;

const LEEWAY_SECONDS: u64 = 300;

pub(super) fn hash(text: &str) -> String {
    BASE64.encode(Sha256::digest(text))
}

/// The header or the claims, unverified.
fn part(jwt: &str, place: usize) -> Option<Value> {
    serde_json::from_slice(&BASE64.decode(jwt.split('.').nth(place)?).ok()?).ok()
}

impl State {
    /// The claims of one that the key has signed, that is recent, and that is new.
    fn verified(&mut self, jwt: &str, key: &[u8]) -> Option<Value> {
        let algorithm: &'static dyn VerificationAlgorithm = match part(jwt, 0)?["alg"].as_str()? {
            "ES256" => &signature::ECDSA_P256_SHA256_FIXED,
            "RS256" => &signature::RSA_PKCS1_2048_8192_SHA256,
            _ => return None,
        };
        let (signed, signature) = jwt.rsplit_once('.')?;
        let (key, signature) = (
            UnparsedPublicKey::new(algorithm, key),
            BASE64.decode(signature).ok()?,
        );
        key.verify(signed.as_bytes(), &signature).ok()?;
        let claims = part(jwt, 1)?;
        let age = claims["iat"]
            .as_i64()?
            .abs_diff(Timestamp::now().as_second());
        let is_new = self.used.insert(claims["jti"].as_str()?.to_owned());
        (age < LEEWAY_SECONDS && is_new).then_some(claims)
    }

    pub(super) fn is_asserted(&mut self, client: &str, public_key: &str, assertion: &str) -> bool {
        let key = BASE64_STANDARD
            .decode(public_key.trim())
            .unwrap_or_default();
        self.verified(assertion, &key).is_some_and(|claims| {
            (claims["iss"] == client && claims["sub"] == client && claims["aud"] == self.issuer())
                && claims["exp"].as_i64() > Some(Timestamp::now().as_second())
        })
    }

    /// Gives the proof's public key, or an error code.
    pub(super) fn verify_proof(
        &mut self,
        request: &Request,
        whose_nonce: &str,
        access_token: Option<&str>,
    ) -> Result<Vec<u8>, &'static str> {
        let mut read = || {
            let proof = request.header("dpop")?;
            let header = part(proof, 0)?;
            let coordinate = |name: &str| BASE64.decode(header["jwk"][name].as_str()?).ok();
            let key = [vec![4], coordinate("x")?, coordinate("y")?].concat();
            let claims = self.verified(proof, &key)?;
            let url = format!("{}{}", self.origin, request.path.split('?').next()?);
            let is_right = (header["typ"] == "dpop+jwt" && header["jwk"]["d"].is_null())
                && (claims["htm"] == request.verb && claims["htu"] == url)
                && claims["ath"].as_str() == access_token.map(hash).as_deref();
            is_right.then_some((key, claims))
        };
        let (key, claims) = read().ok_or("invalid_dpop_proof")?;
        match self.nonce(whose_nonce) {
            Some(nonce) if claims["nonce"] != nonce => Err("use_dpop_nonce"),
            _ => Ok(key),
        }
    }
}
