//! The verification of client assertions and DPoP proofs.

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use jiff::Timestamp;
use ring::signature::{self, UnparsedPublicKey, VerificationAlgorithm};
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::State;
use crate::request::Request;

const LEEWAY_SECONDS: u64 = 300;

pub(super) fn hash(text: &str) -> String {
    BASE64.encode(Sha256::digest(text))
}

/// Decodes a JWT's header (0) or claims (1), without verifying it.
fn part(jwt: &str, index: usize) -> Option<Value> {
    serde_json::from_slice(&BASE64.decode(jwt.split('.').nth(index)?).ok()?).ok()
}

impl State {
    /// Returns a JWT's claims, if the key signed it and it is recent and not replayed.
    fn verify_jwt(&mut self, jwt: &str, key: &[u8]) -> Option<Value> {
        let algorithm: &'static dyn VerificationAlgorithm = match part(jwt, 0)?["alg"].as_str()? {
            "ES256" => &signature::ECDSA_P256_SHA256_FIXED,
            "RS256" => &signature::RSA_PKCS1_2048_8192_SHA256,
            _ => return None,
        };
        let (signed, signature) = jwt.rsplit_once('.')?;
        let signature = BASE64.decode(signature).ok()?;
        let key = UnparsedPublicKey::new(algorithm, key);
        key.verify(signed.as_bytes(), &signature).ok()?;
        let claims = part(jwt, 1)?;
        let issued_at = claims["iat"].as_i64()?;
        let age = issued_at.abs_diff(Timestamp::now().as_second());
        let is_new = self.seen_jtis.insert(claims["jti"].as_str()?.to_owned());
        (age < LEEWAY_SECONDS && is_new).then_some(claims)
    }

    pub(super) fn verify_assertion(
        &mut self,
        client: &str,
        public_key: &str,
        assertion: &str,
    ) -> bool {
        let Ok(key) = BASE64_STANDARD.decode(public_key.trim()) else {
            return false;
        };
        self.verify_jwt(assertion, &key).is_some_and(|claims| {
            (claims["iss"] == client && claims["sub"] == client && claims["aud"] == self.issuer())
                && claims["exp"].as_i64() > Some(Timestamp::now().as_second())
        })
    }

    /// Verifies a request's DPoP proof, and returns its public key or an OAuth error code.
    pub(super) fn verify_proof(
        &mut self,
        request: &Request,
        party: &str,
        access_token: Option<&str>,
    ) -> Result<Vec<u8>, &'static str> {
        let mut read = || {
            let proof = request.header("dpop")?;
            let header = part(proof, 0)?;
            let coordinate = |name: &str| BASE64.decode(header["jwk"][name].as_str()?).ok();
            let key = [vec![4], coordinate("x")?, coordinate("y")?].concat();
            let claims = self.verify_jwt(proof, &key)?;
            let url = format!("{}{}", self.origin, request.path.split('?').next()?);
            let is_valid = (header["typ"] == "dpop+jwt" && header["jwk"]["d"].is_null())
                && (claims["htm"] == request.verb && claims["htu"] == url)
                && claims["ath"].as_str() == access_token.map(hash).as_deref();
            is_valid.then_some((key, claims))
        };
        let (key, claims) = read().ok_or("invalid_dpop_proof")?;
        match self.nonce(party) {
            Some(nonce) if claims["nonce"] != nonce => Err("use_dpop_nonce"),
            _ => Ok(key),
        }
    }
}
