//! The child process: it transpiles a script, and runs it in QuickJS.
//!
//! It opens no file and no connection. All that a script may do is a request to the parent.

mod channel;
mod landmarks;
mod modules;
mod natives;
mod transpile;

use std::cell::RefCell;
use std::rc::Rc;
use std::{env, process, thread};

use mcpx_wire::Object;
use rquickjs::{CatchResultExt, Context, Ctx, Function, Persistent, Runtime, Value};
use rustix::process::{Resource, Rlimit, setrlimit};

use self::channel::Channel;
use self::modules::{Loader, Modules};
use crate::protocol::{ENGINE_NAME, Start, Target};

const THREAD_STACK_BYTES: usize = 32 << 20;
/// Well within the thread's, so that a script's endless recursion is an error that it can catch.
const SCRIPT_STACK_BYTES: usize = 8 << 20;

/// Returns at once, unless a run has started this process as its engine.
pub fn serve_if_asked() {
    if env::args_os().next().is_none_or(|name| name != ENGINE_NAME) {
        return;
    }
    let none = Rlimit {
        current: Some(0),
        maximum: Some(0),
    };
    let _ = setrlimit(Resource::Core, none);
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

/// Returns only on failure: the parent ends the process.
fn serve(channel: Channel) -> Result<(), String> {
    // What needs no script is done while the parent checks the script.
    let runtime = Runtime::new().map_err(|cause| cause.to_string())?;
    runtime.set_max_stack_size(SCRIPT_STACK_BYTES);
    let context = Context::full(&runtime).map_err(|cause| cause.to_string())?;

    let line = channel.receive(None).unwrap_or_default();
    let start: Start = serde_json::from_str(&line).map_err(|cause| cause.to_string())?;
    let channel = Rc::new(channel);
    let mut modules = Modules::new(&start, channel.clone());
    let end = Object::new().with("op", "end");
    match modules.compile() {
        Err(fault) => channel.finish(&end.with("error", &fault)),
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

type Kept = Persistent<Function<'static>>;

/// The event loop, and the function that hears of rejected promises.
fn boot(ctx: &Ctx<'_>, channel: &Rc<Channel>, start: &str) -> rquickjs::Result<(Kept, Kept)> {
    let builtin = natives::library(ctx.clone(), "builtin".to_owned())?;
    let plan: Value = ctx.json_parse(start)?;
    let booted: rquickjs::Object = builtin.call((plan, natives::object(ctx, channel)?))?;
    let keep = |name| -> rquickjs::Result<Kept> {
        Ok(Persistent::save(ctx, booted.get::<_, Function>(name)?))
    };
    Ok((keep("main")?, keep("track")?))
}
