//! Starts the transport that a launch needs: a process, HTTP, or a bridge inside the daemon.

use std::path::Path;

use mcpx_bridge::{Bridge, HttpApi};
use mcpx_client::{Error, Link, TransportEnds, http, stdio};
use mcpx_config::{Launch, Program};
use mcpx_oauth::Authorizer;

/// Starts a transport. It is `launch`, except in the pool's tests, which run in memory.
pub(crate) type Launcher =
    Box<dyn Fn(&LaunchPlan<'_>, TransportEnds) -> Result<Link, Error> + Send + Sync>;

/// All that is needed to start one instance's transport.
pub(crate) struct LaunchPlan<'a> {
    pub(crate) launch: &'a Launch,
    /// The command as the config has it, with no variable expanded.
    pub(crate) written: &'a [String],
    /// What a program gets besides its own variables, from the caller that starts it.
    pub(crate) base_variables: Vec<(String, String)>,
    /// The credentials, if the server is remote.
    pub(crate) authorizer: Option<Authorizer>,
    /// The directory under which mcpx creates a program's own.
    pub(crate) work: &'a Path,
}

pub(crate) fn launch(plan: &LaunchPlan<'_>, ends: TransportEnds) -> Result<Link, Error> {
    match plan.launch {
        Launch::Remote(remote) => {
            let authorizer = plan.authorizer.clone().expect("its pool has made one");
            http::open(remote, authorizer, ends)
        }
        Launch::Program(program) => stdio::spawn(&plan.prepare(program)?, ends).map_err(|error| {
            let (command, cwd) = (&plan.written[0], program.cwd.display());
            Error::Start(format!("cannot run `{command}` in {cwd}: {error}"))
        }),
        Launch::Api(api) => {
            let api = HttpApi::new(*api.clone(), ends.connection.context.secrets.clone());
            Ok(Bridge::Api(api.into()).open(ends))
        }
        Launch::Adapter(adapter) => {
            let mut adapter = adapter.clone();
            adapter.program = plan.prepare(&adapter.program)?;
            Ok(Bridge::Adapter(adapter).open(ends))
        }
    }
}

impl LaunchPlan<'_> {
    /// The program with all its variables, once its directory is there if that is mcpx's to make.
    fn prepare(&self, program: &Program) -> Result<Program, Error> {
        if program.cwd.starts_with(self.work) {
            let created = mcpx_config::file::create_private_dir(&program.cwd);
            let cwd = program.cwd.display();
            created.map_err(|error| Error::Start(format!("cannot create {cwd}: {error}")))?;
        }
        Ok(Program {
            env: [&self.base_variables[..], &program.env].concat(),
            ..program.clone()
        })
    }
}
