//! Questions to the client: pushed as requests, returned as `input_required`, or put by a task.

use std::collections::BTreeMap;
use std::sync::Arc;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::exchange::{Abandoned, Exchange, as_text};
use super::{Outlet, envelope};
use crate::rpc::{self, Failure, INVALID_PARAMS};
use crate::script::{Question, Revision};

/// Answers by the key of their question.
pub(super) type Answers = BTreeMap<String, Box<RawValue>>;

/// How far an item's steps have come. It travels as `requestState`, so a retry needs no memory.
#[derive(Default, Deserialize, Serialize)]
pub(super) struct Progress {
    pub step: usize,
    /// Each key and its answer, in the order of asking.
    answered: Vec<(String, Box<RawValue>)>,
    /// Answers that have come to the questions of the present step.
    offered: Answers,
    #[serde(skip)]
    is_retry: bool,
}

impl Progress {
    pub(super) fn last_answer(&self) -> Option<&str> {
        self.answered.last().map(|(_, answer)| answer.get())
    }

    /// The digest catches a client that alters the state. It is no defence against a forger.
    fn seal(&self) -> String {
        let state = serde_json::to_vec(self).expect("the state is JSON");
        BASE64_URL_SAFE_NO_PAD.encode([&Sha256::digest(&state)[..], &state].concat())
    }

    fn unseal(sealed: &str) -> Option<Self> {
        let bytes = BASE64_URL_SAFE_NO_PAD.decode(sealed).ok()?;
        let (digest, state) = bytes.split_at_checked(32)?;
        serde_json::from_slice(state)
            .ok()
            .filter(|_| Sha256::digest(state)[..] == *digest)
    }
}

/// A question as this client is to get it.
pub(super) struct Asked<'a> {
    pub key: String,
    pub method: &'a str,
    pub params: String,
    is_named: bool,
}

/// The `inputRequests` that put these questions.
pub(super) fn input_requests<'a>(asked: impl IntoIterator<Item = &'a Asked<'a>>) -> String {
    asked.into_iter().fold("{}".to_owned(), |requests, asked| {
        let request = format!(
            r#"{{"method":{},"params":{}}}"#,
            json!(asked.method),
            asked.params
        );
        rpc::with(&requests, &asked.key, request)
    })
}

impl Exchange<'_> {
    /// Takes up the steps where an `input_required` result left them.
    pub(super) fn resume(&mut self) -> Result<(), Failure> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Params {
            request_state: Option<String>,
            #[serde(default)]
            input_responses: Answers,
        }
        let Params {
            request_state,
            input_responses,
        } = self.message.params()?;
        let invalid = |why| Failure::new(INVALID_PARAMS, why);
        if !self.revision().is_modern() && (request_state.is_some() || !input_responses.is_empty())
        {
            return Err(invalid(
                "this revision has no requestState or inputResponses",
            ));
        }
        if input_responses
            .values()
            .any(|answer| !answer.get().starts_with('{'))
        {
            return Err(invalid("each of inputResponses must be an object"));
        }
        if let Some(sealed) = request_state {
            self.progress =
                Progress::unseal(&sealed).ok_or_else(|| invalid("requestState was altered"))?;
            self.progress.is_retry = true;
        }
        self.progress.offered.extend(input_responses);
        self.fill_in_answers();
        Ok(())
    }

    pub(super) fn ask(&mut self, questions: &[Question]) -> Result<(), Abandoned> {
        let mut asked = Vec::new();
        for question in questions {
            match self.undeclared(question) {
                None => asked.push(self.phrase(question, asked.len())),
                Some(_) if question.optional => {}
                Some(needed) => {
                    return Err(self.end_with(Err(envelope::missing_capability(&needed))));
                }
            }
        }
        let mut answers = match self.task.clone() {
            Some(task) => self.ask_in_task(&task, &asked)?,
            None if self.revision().is_modern() => self.ask_by_result(&asked)?,
            None => self.push_each(&self.outlet, &asked)?,
        };
        let in_order = asked
            .iter()
            .filter_map(|asked| answers.remove_entry(&asked.key));
        self.progress.answered.extend(in_order);
        self.fill_in_answers();
        Ok(())
    }

    fn ask_by_result(&mut self, asked: &[Asked<'_>]) -> Result<Answers, Abandoned> {
        let progress = &mut self.progress;
        let counts = |asked: &Asked<'_>| progress.is_retry || asked.is_named;
        progress
            .offered
            .retain(|key, _| asked.iter().any(|asked| asked.key == *key && counts(asked)));
        if progress.offered.len() == asked.len() {
            return Ok(std::mem::take(&mut progress.offered));
        }
        let open = asked
            .iter()
            .filter(|asked| !progress.offered.contains_key(&asked.key));
        let (requests, state) = (input_requests(open), json!(progress.seal()));
        Err(self.end_with(Ok(format!(
            r#"{{"resultType":"input_required","inputRequests":{requests},"requestState":{state}}}"#
        ))))
    }

    pub(super) fn push_each(
        &self,
        outlet: &Arc<dyn Outlet>,
        asked: &[Asked<'_>],
    ) -> Result<Answers, Abandoned> {
        let push = |asked: &Asked<'_>| {
            let params = self.related(&asked.params);
            Ok((
                asked.key.clone(),
                self.push(outlet, asked.method, Some(&params))?,
            ))
        };
        asked.iter().map(push).collect()
    }

    /// Sends the client a request, and gives its result or error.
    pub(super) fn push(
        &self,
        outlet: &Arc<dyn Outlet>,
        method: &str,
        params: Option<&str>,
    ) -> Result<Box<RawValue>, Abandoned> {
        let id = {
            let mut state = self.session.state();
            state.requests_sent += 1;
            state.requests_sent.to_string()
        };
        self.session
            .send(outlet, rpc::call(Some(&id), method, params));
        self.wait_until(|| self.session.state().answers.contains_key(&id))?;
        self.session.state().answers.remove(&id).ok_or(Abandoned)
    }

    fn phrase<'q>(&self, question: &'q Question, earlier: usize) -> Asked<'q> {
        let number = self.progress.answered.len() + earlier + 1;
        let key = question.key.clone().unwrap_or_else(|| format!("q{number}"));
        let mut params = question
            .params
            .as_deref()
            .map_or("{}".to_owned(), |params| self.fill_json(params));
        if is_url(question) && !self.revision().is_modern() {
            params = rpc::with(&params, "elicitationId", json!(key));
        }
        let is_named = question.key.is_some();
        Asked {
            key,
            method: &question.method,
            params,
            is_named,
        }
    }

    /// The capabilities that the question needs, if the client lacks them.
    fn undeclared(&self, question: &Question) -> Option<Value> {
        let area = question.method.split('/').next().unwrap_or_default();
        let (declared, revision) = (&self.client.capabilities[area], self.revision());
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

    /// Gives `{KEY}` and `{answer}` the whole answer, and `{KEY.FIELD}` a field of its content.
    fn fill_in_answers(&mut self) {
        for (key, answer) in &self.progress.answered {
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
