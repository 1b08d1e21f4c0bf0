//! `task` and `ask`: the calls that outlive a command.

use mcpx_api::{Answers, NewTask, Nothing, Task, TaskQuery, ops};
use mcpx_wire::method;

use super::App;
use super::log::subject;
use crate::error::Result;
use crate::tree::{self, Ask, CallId, TaskId, ToolCall};
use crate::{arguments, output};

impl App {
    pub(super) fn task(&self, command: tree::Task) -> Result {
        let task = match command {
            tree::Task::Start(call) => {
                let task = self.send::<ops::StartTask>(&self.new_task(&call, false)?)?;
                return self.show(&task, |task| task.id.clone());
            }
            tree::Task::List => return self.list_tasks(),
            tree::Task::Result(TaskId { id }) => return self.print_task_result(&id),
            tree::Task::Get(TaskId { id }) => self.send_at::<ops::GetTask>(&[&id], &Nothing {}),
            tree::Task::Cancel(TaskId { id }) => {
                self.send_at::<ops::CancelTask>(&[&id], &Nothing {})
            }
        };
        self.show_task(&task?)
    }

    pub(super) fn ask(&self, command: Ask) -> Result {
        let task = match command {
            Ask::Begin { call, sampling } => {
                self.send::<ops::BeginAsk>(&self.new_task(&call, sampling)?)
            }
            Ask::Poll(CallId { id }) => self.send_at::<ops::PollAsk>(&[&id], &Nothing {}),
            Ask::Answers { id, answers } => {
                let answers = arguments::parse(&[answers], || Ok(Default::default()))?;
                let answers = answers.unwrap_or_default();
                self.send_at::<ops::AnswerAsk>(&[&id], &Answers { answers })
            }
            Ask::Abandon(CallId { id }) => self.send_at::<ops::AbandonAsk>(&[&id], &Nothing {}),
        };
        self.show_task(&task?)
    }

    fn new_task(&self, call: &ToolCall, sampling: bool) -> Result<NewTask> {
        let call = self.resolve(call)?;
        Ok(NewTask {
            server: call.server,
            tool: call.tool,
            args: call.args,
            sampling,
        })
    }

    fn list_tasks(&self) -> Result {
        let (mut tasks, mut cursor) = (Vec::new(), None);
        loop {
            let page = self.send::<ops::ListTasks>(&TaskQuery { cursor })?;
            tasks.extend(page.tasks);
            cursor = page.next_cursor;
            if cursor.is_none() {
                return self.list(&tasks, "No tasks.", row);
            }
        }
    }

    fn print_task_result(&self, id: &str) -> Result {
        let task = self.send_at::<ops::GetTask>(&[id], &Nothing {})?;
        let result = self.answer_questions(self.task_result(id))?;
        match &task.method {
            _ if task.server.is_none() && task.name == mcpx_api::EXEC_TASK => {
                self.print_run(&result)
            }
            name if name == method::PROMPTS_GET.name => self.print_prompt(&result),
            name if name == method::RESOURCES_READ.name => self.print_resource(&result),
            _ => self.print_call(&name_of(&task), &result, false),
        }
    }

    fn show_task(&self, task: &Task) -> Result {
        self.show(task, |task| {
            let mut text = output::table([row(task)]);
            text.extend(task.questions.iter().map(|question| self.explain(question)));
            if task.result.is_some() {
                text += "Result: ";
                text += &self.command_line(&format!("task result {}", task.id));
            }
            text
        })
    }
}

fn name_of(task: &Task) -> String {
    subject(&task.server, &Some(task.name.clone()))
}

fn row(task: &Task) -> [String; 5] {
    let (status, name) = (task.status.to_string(), name_of(task));
    let message = task.status_message.as_deref().unwrap_or_default();
    let created = output::local_time(&task.created_at);
    [&task.id, &status, &created, &name, message].map(str::to_owned)
}
