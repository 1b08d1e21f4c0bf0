//! Logs a user in by the device flow of RFC 8628: with a code that is typed on any other machine.

use std::time::Duration;

use serde_json::Value;
use tokio::time::{Instant, sleep};

use crate::discovery::DEVICE_GRANT;
use crate::endpoint::{EndpointError, require_secure};
use crate::error::{FlowError, LoginError};
use crate::pending::PendingLogin;

const DEFAULT_INTERVAL: Duration = Duration::from_secs(5);
const SHORTEST_INTERVAL: Duration = Duration::from_millis(100);
/// What `slow_down` or an outage adds to the interval.
const SLOWER_BY: Duration = Duration::from_secs(5);
const LONGEST_WAIT: Duration = Duration::from_secs(1800);

/// A login that waits for the user to enter a code.
pub struct DeviceLogin {
    /// Where the user is to go.
    pub url: String,
    /// What the user is to enter or confirm there.
    pub user_code: String,
    pending: PendingLogin,
    device_code: String,
    interval: Duration,
    deadline: Instant,
}

/// A number of seconds, which some issuers give as text.
fn seconds(value: &Value) -> Option<Duration> {
    let seconds = value.as_u64().or_else(|| value.as_str()?.parse().ok())?;
    Some(Duration::from_secs(seconds).clamp(SHORTEST_INTERVAL, LONGEST_WAIT))
}

impl DeviceLogin {
    pub(crate) async fn begin(pending: PendingLogin, endpoint: &str) -> Result<Self, FlowError> {
        let client = pending.token_client();
        let mut form = client.wishes(&pending.scopes);
        form.extend(client.resource());
        let answer = client.post(endpoint, &form).await?;
        let text = |key: &str| {
            let is_usable = |text: &&str| !text.is_empty() && !text.contains(char::is_control);
            let missing = || format!("{} gave no usable `{key}`", pending.issuer.id);
            let text = answer[key].as_str().filter(is_usable);
            text.ok_or_else(|| FlowError::Answer(missing()))
        };
        // The second is Google's name for it.
        let url = text("verification_uri_complete").or(text("verification_url"));
        let url = url.or(text("verification_uri"))?;
        Ok(Self {
            url: require_secure(&pending.account.url, "verification page", url)?.into(),
            user_code: text("user_code")?.to_owned(),
            device_code: text("device_code")?.to_owned(),
            interval: seconds(&answer["interval"]).unwrap_or(DEFAULT_INTERVAL),
            deadline: Instant::now() + seconds(&answer["expires_in"]).unwrap_or(LONGEST_WAIT),
            pending,
        })
    }

    /// Waits for the user's consent, and stores the login.
    pub async fn finish(&self) -> Result<(), LoginError> {
        let outcome = self.poll().await;
        outcome.map_err(|cause| self.pending.account.masked(cause))
    }

    async fn poll(&self) -> Result<(), FlowError> {
        let mut interval = self.interval;
        while Instant::now() < self.deadline {
            sleep(interval).await;
            let form = vec![
                ("grant_type", DEVICE_GRANT.to_owned()),
                ("device_code", self.device_code.clone()),
            ];
            match self.pending.redeem(form).await {
                Err(error) if error.code() == Some("authorization_pending") => {}
                Err(error) if error.code() == Some("slow_down") => interval += SLOWER_BY,
                Err(FlowError::Endpoint(EndpointError::Request(..))) => interval += SLOWER_BY,
                outcome => return outcome,
            }
        }
        let cause = "the code expired before it was entered";
        Err(FlowError::Answer(cause.to_owned()))
    }
}
