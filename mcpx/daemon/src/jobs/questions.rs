//! Questions that servers wait on. Each is settled once: by an answer, by time, or by its server.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use mcpx_api::{ErrorCode, QuestionStatus as Status, format_time};
use mcpx_config::setting;
use mcpx_config::tokens::random_token;
use mcpx_upstream::{Ask, Busy};
use mcpx_wire::{Object, Outcome, Question, RpcError, Rule, method, rule, schema, to_json};
use tokio::sync::oneshot;
use tokio::time::sleep;

use super::{Job, Jobs, answers};
use crate::access::Owned;
use crate::context::Context;
use crate::failure::{Failure, Result};

/// Refuses a server's question while the queue is full.
pub(super) const OPEN_LIMIT: Rule = rule!("questions.open-limit");
/// A form whose answer mcpx would have to judge in a dialect that it lacks is refused.
pub(super) const KNOWN_DIALECT: Rule = rule!("questions.known-dialect");

const MAX_OPEN: usize = 1024;
/// The code that the specification's examples give a sampling request that its user rejects.
const REJECTED: i64 = -1;

pub(crate) struct OpenQuestion {
    pub(crate) id: String,
    pub(crate) server: String,
    pub(crate) question: Question,
    /// Whether it is in the queue. If not, it is for the job's MCP caller, and is not stored.
    pub(crate) is_queued: bool,
    pub(super) job: Option<Arc<Job>>,
    created: Timestamp,
    expires: Option<Timestamp>,
}

pub(super) type Pending = (Arc<OpenQuestion>, oneshot::Sender<Outcome>);

impl OpenQuestion {
    /// The token of its call. A question of no call is the owner's.
    pub(crate) fn token(&self) -> Option<&str> {
        self.job.as_ref()?.caller.token.as_deref()
    }

    pub(crate) fn describe(&self) -> mcpx_api::Question {
        let task = self.job.as_ref().filter(|job| job.is_task());
        mcpx_api::Question {
            id: self.id.clone(),
            server: self.server.clone(),
            method: self.question.method.name.to_owned(),
            params: self.question.params.clone(),
            status: Status::Open,
            task: task.map(|job| job.id().to_owned()),
            token: self.token().map(str::to_owned),
            created_at: format_time(self.created),
            expires_at: self.expires.map(format_time),
        }
    }

    /// How its server learns that it gets no answer. Only elicitation has a result for that.
    fn refusal(&self, status: Status) -> Outcome {
        let action = match status {
            Status::Declined => "decline",
            _ => "cancel",
        };
        if *self.question.method == method::ELICIT {
            return Ok(to_json(&Object::new().with("action", action)));
        }
        let cause = format!("the request was {status}");
        Err(RpcError::new(REJECTED, cause))
    }

    /// The answer as its server is to get it, if it fits.
    pub(crate) fn check(&self, answer: Object) -> Result<Object> {
        let answer = answers::with_defaults(&self.question, answer);
        answers::check(&self.question, &answer).map_err(|cause| {
            let cause = format!("the answer to question {} does not fit: {cause}", self.id);
            Failure::new(ErrorCode::Unprocessable, cause)
        })?;
        Ok(answer)
    }
}

impl Jobs {
    /// Opens a question. One of no job needs `busy`, to keep the daemon from going idle.
    pub(super) fn hold(
        self: &Arc<Self>,
        ask: Ask,
        job: Option<Arc<Job>>,
        is_queued: bool,
        ttl: Option<Duration>,
        busy: Option<Busy>,
    ) {
        // A server that offers a model tools must get an error, unless its client declared them.
        if let Some(job) = job.as_ref().filter(|_| ask.question.uses_tools())
            && let Err(missing) = super::require_declared(&job.caller, &ask.question)
        {
            let refusal = missing.with_code(RpcError::INVALID_PARAMS);
            return drop(ask.reply.send(Err(refusal)));
        }
        let form = ask.question.params.get("requestedSchema");
        if let Some(Err(cause)) = form.map(|form| schema::check_dialect(&form))
            && KNOWN_DIALECT.is_enforced()
        {
            let refusal = RpcError::new(RpcError::INVALID_PARAMS, cause);
            return drop(ask.reply.send(Err(refusal)));
        }
        let (created, mut reply) = (Timestamp::now(), ask.reply);
        let open = Arc::new(OpenQuestion {
            id: random_token()[..12].to_owned(),
            server: ask.server,
            question: ask.question,
            is_queued,
            job,
            created,
            expires: ttl.map(|ttl| created + ttl),
        });
        let (answer, mut answered) = oneshot::channel();
        let mut questions = self.questions.lock().unwrap();
        if OPEN_LIMIT.refuses(questions.len() >= MAX_OPEN) {
            let cause = format!("{MAX_OPEN} questions are open, which is the limit");
            return drop(reply.send(Err(RpcError::new(RpcError::INTERNAL, cause))));
        }
        questions.push((open.clone(), answer));
        self.save(&open, Status::Open);
        drop(questions);
        if let Some(job) = &open.job {
            job.change(|_| ());
        }
        let jobs = self.clone();
        tokio::spawn(async move {
            let _busy = busy;
            let outcome = loop {
                tokio::select! {
                    biased;
                    outcome = &mut answered => break outcome,
                    () = reply.closed() => jobs.withdraw(&open),
                    () = sleep(ttl.unwrap_or(Duration::MAX)) => jobs.withdraw(&open),
                }
            };
            let _ = outcome.map(|outcome| reply.send(outcome));
        });
    }

    fn save(&self, open: &OpenQuestion, status: Status) {
        if open.is_queued {
            let mut question = open.describe();
            question.status = status;
            let settings = open.job.as_ref().map(|job| job.caller.settings.clone());
            let max_bytes = settings.unwrap_or_default().get(setting::TASKS_MAX_SIZE);
            self.store.save_question(question, open.expires, max_bytes);
            self.prune_soon();
        }
    }

    /// Gives the server its outcome. Returns false if the question was settled already.
    pub(crate) fn settle(&self, open: &OpenQuestion, status: Status, outcome: Outcome) -> bool {
        let mut questions = self.questions.lock().unwrap();
        let Some(place) = questions.iter().position(|(other, _)| other.id == open.id) else {
            return false;
        };
        self.save(open, status);
        let _ = questions.remove(place).1.send(outcome);
        drop(questions);
        if let Some(job) = &open.job {
            job.change(|_| ());
        }
        true
    }

    /// Settles a question with no answer. Returns false if it was settled already.
    pub(crate) fn refuse(&self, open: &OpenQuestion, status: Status) -> bool {
        self.settle(open, status, open.refusal(status))
    }

    pub(super) fn withdraw(&self, open: &OpenQuestion) {
        self.refuse(open, Status::Withdrawn);
    }

    /// Passes on an answer that has been checked. False if it was settled already.
    pub(crate) fn answer(&self, open: &OpenQuestion, answer: &Object) -> bool {
        let status = match answer.get("action") {
            Some("decline") => Status::Declined,
            Some("cancel") => Status::Cancelled,
            _ => Status::Answered,
        };
        self.settle(open, status, Ok(to_json(answer)))
    }

    /// Gives each question the answer under its id, or none of them if one does not fit.
    pub(crate) fn answer_all(
        &self,
        questions: &[Arc<OpenQuestion>],
        answers: &Object,
    ) -> Result<()> {
        let mut checked = Vec::new();
        for open in questions {
            if answers.raw(&open.id).is_some() {
                checked.push((open, open.check(answers.get(&open.id).unwrap_or_default())?));
            }
        }
        for (open, answer) in checked {
            self.answer(open, &answer);
        }
        Ok(())
    }

    pub(crate) fn open(&self, is_wanted: impl Fn(&OpenQuestion) -> bool) -> Vec<Arc<OpenQuestion>> {
        let questions = self.questions.lock().unwrap();
        let all = questions.iter().map(|(open, _)| open);
        all.filter(|open| is_wanted(open)).cloned().collect()
    }

    fn find_open(&self, context: &Context, id: &str) -> Option<Arc<OpenQuestion>> {
        let open = self.open(|open| open.id == id).pop();
        open.filter(|open| context.may_reach(Owned::Question, open.token()))
    }

    /// A question, open or not.
    pub(crate) async fn question(&self, context: &Context, id: &str) -> Result<mcpx_api::Question> {
        if let Some(open) = self.find_open(context, id) {
            return Ok(open.describe());
        }
        let stored = self.store.question(id).await?;
        let stored = stored.filter(|old| context.may_reach(Owned::Question, old.token.as_deref()));
        let cause = format!("unknown question `{id}`: it may have expired, or be another config's");
        let mut stored = stored.ok_or_else(|| Failure::not_found(cause))?;
        // A daemon that stopped left it so.
        if stored.status == Status::Open {
            stored.status = Status::Withdrawn;
        }
        Ok(stored)
    }

    /// The question if it is open, and otherwise why it is not.
    pub(crate) async fn still_open(&self, caller: &Context, id: &str) -> Result<Arc<OpenQuestion>> {
        match self.find_open(caller, id) {
            Some(open) => Ok(open),
            None => Err(self.why_settled(caller, id).await),
        }
    }

    pub(crate) async fn why_settled(&self, context: &Context, id: &str) -> Failure {
        let question = self.question(context, id).await;
        let cause = match question.map(|question| question.status) {
            Err(unknown) => return unknown,
            Ok(Status::Withdrawn) => {
                "withdrawn: its call, its server or the daemon has ended".to_owned()
            }
            Ok(status) => format!("already {status}"),
        };
        Failure::new(ErrorCode::Conflict, format!("question {id} was {cause}"))
    }
}
