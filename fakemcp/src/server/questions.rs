//! Questions to the client: sent as requests, returned as `input_required`, or held by a task.

use std::collections::BTreeMap;
use std::sync::Arc;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::exchange::{Abandoned, Exchange, as_text};
use super::{Sink, envelope};
use crate::revision::Revision;
use crate::rpc::{self, RpcError};
use crate::script::Question;

/// Answers by the key of their question.
pub(super) type Answers = BTreeMap<String, Box<RawValue>>;

/// The position in an item's steps. The client returns it in a retry, so the server stores none.
#[derive(Default, Deserialize, Serialize)]
pub(super) struct RequestState {
    pub step: usize,
    /// Each key and its answer, in the order of asking.
    answered: Vec<(String, Box<RawValue>)>,
    /// The answers so far to the questions of the current step.
    offered: Answers,
    #[serde(skip)]
    is_retry: bool,
}

impl RequestState {
    pub(super) fn last_answer(&self) -> Option<&str> {
        self.answered.last().map(|(_, answer)| answer.get())
    }

    /// Encodes the state with a digest, which detects a change by the client but not a forgery.
    fn encode(&self) -> String {
        let state = serde_json::to_vec(self).expect("the state is JSON");
        BASE64_URL_SAFE_NO_PAD.encode([&Sha256::digest(&state)[..], &state].concat())
    }

    fn decode(encoded: &str) -> Option<Self> {
        let bytes = BASE64_URL_SAFE_NO_PAD.decode(encoded).ok()?;
        let (digest, state) = bytes.split_at_checked(32)?;
        serde_json::from_slice(state)
            .ok()
            .filter(|_| Sha256::digest(state)[..] == *digest)
    }
}

/// A question with its key and parameters filled in for one client.
pub(super) struct InputRequest<'a> {
    pub key: String,
    pub method: &'a str,
    pub params: String,
    is_named: bool,
}

impl InputRequest<'_> {
    /// The key and the JSON text of this question in `inputRequests`.
    pub(super) fn to_member(&self) -> (String, String) {
        let method = json!(self.method);
        let request = format!(r#"{{"method":{method},"params":{}}}"#, self.params);
        (self.key.clone(), request)
    }
}

impl Exchange<'_> {
    /// Resumes the steps where an `input_required` result left them.
    pub(super) fn resume(&mut self) -> Result<(), RpcError> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Params {
            request_state: Option<String>,
            #[serde(default)]
            input_responses: Answers,
        }
        let params: Params = self.message.params()?;
        let answers = params.input_responses;
        let invalid = RpcError::invalid_params;
        if !self.revision().is_modern() && (params.request_state.is_some() || !answers.is_empty()) {
            let message = "this revision has no requestState or inputResponses";
            return Err(invalid(message));
        }
        if !answers.values().all(|answer| answer.get().starts_with('{')) {
            return Err(invalid("each of inputResponses must be an object"));
        }
        if let Some(encoded) = params.request_state {
            self.request_state = RequestState::decode(&encoded)
                .ok_or_else(|| invalid("requestState was altered"))?;
            self.request_state.is_retry = true;
        }
        self.request_state.offered.extend(answers);
        self.fill_in_answers();
        Ok(())
    }

    pub(super) fn ask(&mut self, questions: &[Question]) -> Result<(), Abandoned> {
        let mut asked = Vec::new();
        for question in questions {
            match self.missing_capabilities(question) {
                None => asked.push(self.prepare(question, asked.len())),
                Some(_) if question.optional => {}
                Some(needed) => {
                    return Err(self.end_with(Err(envelope::missing_capability(&needed))));
                }
            }
        }
        let mut answers = match self.task.clone() {
            Some(task) => self.ask_in_task(&task, &asked)?,
            None if self.revision().is_modern() => self.ask_by_result(&asked)?,
            None => self.request_each(&self.sink, &asked)?,
        };
        let in_order = asked
            .iter()
            .filter_map(|asked| answers.remove_entry(&asked.key));
        self.request_state.answered.extend(in_order);
        self.fill_in_answers();
        Ok(())
    }

    fn ask_by_result(&mut self, asked: &[InputRequest<'_>]) -> Result<Answers, Abandoned> {
        let request_state = &mut self.request_state;
        let counts = |asked: &InputRequest<'_>| request_state.is_retry || asked.is_named;
        request_state
            .offered
            .retain(|key, _| asked.iter().any(|asked| asked.key == *key && counts(asked)));
        if request_state.offered.len() == asked.len() {
            return Ok(std::mem::take(&mut request_state.offered));
        }
        let open = asked
            .iter()
            .filter(|asked| !request_state.offered.contains_key(&asked.key));
        let requests = rpc::object(open.map(InputRequest::to_member));
        let state = json!(request_state.encode());
        Err(self.end_with(Ok(format!(
            r#"{{"resultType":"input_required","inputRequests":{requests},"requestState":{state}}}"#
        ))))
    }

    pub(super) fn request_each(
        &self,
        sink: &Arc<dyn Sink>,
        asked: &[InputRequest<'_>],
    ) -> Result<Answers, Abandoned> {
        let request = |asked: &InputRequest<'_>| {
            let params = self.related(&asked.params);
            let answer = self.request(sink, asked.method, Some(&params))?;
            Ok((asked.key.clone(), answer))
        };
        asked.iter().map(request).collect()
    }

    /// Sends the client a request, and returns its result or error.
    pub(super) fn request(
        &self,
        sink: &Arc<dyn Sink>,
        method: &str,
        params: Option<&str>,
    ) -> Result<Box<RawValue>, Abandoned> {
        let id = {
            let mut state = self.session.state();
            state.requests_sent += 1;
            state.requests_sent.to_string()
        };
        self.session
            .send(sink, rpc::call(Some(&id), method, params));
        self.wait_until(|| self.session.state().answers.contains_key(&id))?;
        self.session.state().answers.remove(&id).ok_or(Abandoned)
    }

    fn prepare<'q>(&self, question: &'q Question, earlier: usize) -> InputRequest<'q> {
        let number = self.request_state.answered.len() + earlier + 1;
        let key = question.key.clone().unwrap_or_else(|| format!("q{number}"));
        let mut params = question
            .params
            .as_deref()
            .map_or("{}".to_owned(), |params| self.fill_json(params));
        if is_url(question) && !self.revision().is_modern() {
            params = rpc::with(&params, "elicitationId", json!(key));
        }
        InputRequest {
            key,
            method: &question.method,
            params,
            is_named: question.key.is_some(),
        }
    }

    /// The capabilities that the question needs, if the client lacks them.
    fn missing_capabilities(&self, question: &Question) -> Option<Value> {
        let area = question.method.split('/').next().unwrap_or_default();
        let declared = &self.client.capabilities[area];
        let revision = self.revision();
        let has = |part: &str| declared[part].is_object();
        let params = question.params.as_deref().map_or("", RawValue::get);
        let (parts, is_declared) = match area {
            "elicitation" if is_url(question) => (
                json!({"url": {}}),
                has("url") && revision >= Revision::Nov2025,
            ),
            "elicitation" => (
                json!({}),
                (has("form") || !has("url")) && revision >= Revision::Jun2025,
            ),
            "sampling" if rpc::members(params).contains_key("tools") => {
                (json!({"tools": {}}), has("tools"))
            }
            _ => (json!({}), true),
        };
        (!(is_declared && declared.is_object())).then(|| json!({area: parts}))
    }

    /// Sets `{KEY}` and `{answer}` to a whole answer, and `{KEY.FIELD}` to a field of its content.
    fn fill_in_answers(&mut self) {
        for (key, answer) in &self.request_state.answered {
            let content = rpc::members(answer.get()).remove("content");
            for (field, value) in content.map(as_text).unwrap_or_default() {
                self.values.insert(format!("{key}.{field}"), value);
            }
            for name in [key, "answer"] {
                self.values.insert(name.to_owned(), answer.get().to_owned());
            }
        }
    }
}

fn is_url(question: &Question) -> bool {
    let params = question.params.as_deref().map(as_text).unwrap_or_default();
    params.get("mode").is_some_and(|mode| mode == "url")
}
