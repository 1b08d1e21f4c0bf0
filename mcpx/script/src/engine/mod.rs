//! The child process: it transpiles a script, and runs it in QuickJS.
//!
//! It opens no file and no connection. All that a script may do is a request to the parent.

mod channel;
mod modules;
mod natives;
mod position_hints;
mod transpile;

use std::cell::RefCell;
use std::error::Error;
use std::rc::Rc;
use std::{env, process, thread};

use mcpx_wire::Object;
use rquickjs::{CatchResultExt, Context, Ctx, Function, Persistent, Runtime, Value};
use rustix::process::Resource;

use self::channel::Channel;
use self::modules::{Loader, Modules};
use crate::protocol::{ENGINE_NAME, Start, Target, lower_limit};

const THREAD_STACK_BYTES: usize = 32 << 20;
/// The script's share of the thread's stack, so that endless recursion is an error it can catch.
const SCRIPT_STACK_BYTES: usize = 8 << 20;

/// Runs the engine and never returns, if a run has started this process as its child.
pub fn serve_if_asked() {
    if env::args_os().next().is_none_or(|name| name != ENGINE_NAME) {
        return;
    }
    lower_limit(Resource::Core, 0);
    channel::listen(|channel| {
        let engine = thread::Builder::new().stack_size(THREAD_STACK_BYTES);
        let started = engine.spawn(|| {
            let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| serve(channel)));
            if let Ok(Err(cause)) = outcome {
                eprintln!("{cause}");
            }
            process::exit(1)
        });
        started.expect("the system can start a thread");
    })
}

/// Runs the script. It returns only on failure, since the parent ends the process.
fn serve(channel: Channel) -> Result<(), Box<dyn Error>> {
    // What needs no script is done while the parent checks the script.
    let runtime = Runtime::new()?;
    runtime.set_max_stack_size(SCRIPT_STACK_BYTES);
    let context = Context::full(&runtime)?;

    let line = channel.receive(None).unwrap_or_default();
    let start: Start = serde_json::from_str(&line)?;
    let channel = Rc::new(channel);
    let mut modules = Modules::new(&start, channel.clone());
    let end = Object::new().with("op", "end");
    match modules.compile() {
        Err(error) => channel.finish(&end.with("error", &error)),
        Ok(()) if start.target != Target::Builtin => channel.finish(&end),
        Ok(()) => {}
    }

    runtime.set_memory_limit(usize::try_from(start.heap).unwrap_or(usize::MAX));
    let loader = Loader(Rc::new(RefCell::new(modules)));
    runtime.set_loader(loader.clone(), loader);

    let (main, track) = context.with(|ctx| {
        let booted = boot(&ctx, &channel, &line).catch(&ctx);
        booted.map_err(|cause| cause.to_string())
    })?;
    runtime.set_host_promise_rejection_tracker(Some(Box::new(
        move |ctx, promise, reason, is_handled| {
            if let Ok(track) = track.clone().restore(&ctx) {
                let _ = track.call::<_, ()>((promise, reason, is_handled));
            }
        },
    )));
    let failure = context.with(|ctx| {
        let ran = main.restore(&ctx).and_then(|main| main.call::<_, ()>(()));
        ran.catch(&ctx).err().map(|cause| cause.to_string())
    });
    // Freeing a runtime in this state could only fail again.
    eprintln!("{}", failure.unwrap_or_default());
    process::exit(1)
}

type Saved = Persistent<Function<'static>>;

/// Loads `builtin.js`, and gives its event loop and its tracker of rejected promises.
fn boot(ctx: &Ctx<'_>, channel: &Rc<Channel>, start: &str) -> rquickjs::Result<(Saved, Saved)> {
    let builtin = natives::library(ctx.clone(), "builtin".to_owned())?;
    let plan: Value = ctx.json_parse(start)?;
    let booted: rquickjs::Object = builtin.call((plan, natives::object(ctx, channel)?))?;
    let save = |name| -> rquickjs::Result<Saved> {
        Ok(Persistent::save(ctx, booted.get::<_, Function>(name)?))
    };
    Ok((save("main")?, save("track")?))
}
