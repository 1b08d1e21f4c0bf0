//! Calls from many callers at once, while servers are killed.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread;

use mcpx_harness::{Event, Http, World, wait_until};
use rustix::process::{Resource, getrlimit, setrlimit};

use super::caller::{Caller, GROUPS};
use super::{footprint, servers};

const SEED: u64 = 1;
/// What the daemon may gain between the first half of the run and its end.
const MAX_GAINED_KIBIBYTES: u64 = 8 << 10;
const MAX_GAINED_FILES: usize = 4;
/// In a call's arguments, before its number.
const MARK: &str = r#"{"call":"#;

#[derive(Clone, Copy)]
pub(crate) struct Size {
    pub(crate) callers: usize,
    /// Each has new callers, and the daemon is measured at rest after it.
    pub(crate) stretches: u64,
    pub(crate) calls_a_stretch: u64,
    /// On average.
    pub(crate) calls_a_kill: u64,
}

struct Storm {
    world: World,
    http: Http,
    size: Size,
    /// Locked for each kill, since one may edit the config.
    kills: Mutex<u64>,
}

pub(crate) fn run(size: Size) {
    allow_files(size.callers as u64 * 8);
    let world = World::new();
    servers::ALL.iter().for_each(|server| server.add_to(&world));
    (0..GROUPS).for_each(|group| drop(world.write(format!("{group}/file"), "")));
    let storm = Storm {
        http: world.http(),
        world,
        size,
        kills: Mutex::default(),
    };
    let daemon = storm.http.get("/v1/status").ok()["pid"].as_u64().unwrap();

    let (mut answered, mut footprints) = (Vec::new(), Vec::new());
    for stretch in 0..size.stretches {
        let first = stretch * size.calls_a_stretch;
        answered.extend(storm.stretch(first..first + size.calls_a_stretch));
        storm.wait_for_recovery();
        let memory = footprint::resident_kibibytes(&storm.world, daemon);
        footprints.push((memory, footprint::open_files(daemon)));
    }

    let (calls, kills) = (size.stretches * size.calls_a_stretch, storm.kills.lock());
    let (echoed, kills) = (answered.len() as u64, *kills.unwrap());
    println!("{echoed} of {calls} calls were echoed, through {kills} kills");
    println!("KiB and open files after each stretch: {footprints:?}");
    assert!(kills > 0 && echoed > calls * 3 / 4);
    let arrived = storm.arrivals();
    assert_eq!(answered.iter().find(|call| !arrived.contains(call)), None);

    let early = &footprints[..footprints.len() / 2];
    let memory = early.iter().map(|(memory, _)| memory).max().unwrap();
    assert!(footprints.last().unwrap().0 <= memory + MAX_GAINED_KIBIBYTES);
    let files = early.iter().filter_map(|(_, files)| *files).max();
    // The daemon may have yet to see the last callers hang up.
    wait_until("the daemon's open files to level off", || {
        footprint::open_files(daemon) <= files.map(|files| files + MAX_GAINED_FILES)
    });
}

impl Storm {
    /// The calls that were echoed. Every other got a clear error.
    fn stretch(&self, calls: Range<u64>) -> Vec<u64> {
        let next = AtomicU64::new(calls.start);
        let work = |mut caller: Caller| {
            let mine = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
            let mut echoed = Vec::new();
            for (id, call) in mine.take_while(|call| *call < calls.end).enumerate() {
                self.maybe_kill(call);
                echoed.extend(is_echoed(&mut caller, call, id).then_some(call));
            }
            caller.finish();
            echoed
        };
        let connect = |index| Caller::any(&self.http, &self.world.work_dir(), index);
        let callers = Vec::from_iter((0..self.size.callers).map(connect));
        thread::scope(|scope| {
            let threads = Vec::from_iter(callers.into_iter().map(|it| scope.spawn(|| work(it))));
            let echoed = threads.into_iter().flat_map(|it| it.join().unwrap());
            echoed.collect()
        })
    }

    fn maybe_kill(&self, call: u64) {
        if chance(call, 1).is_multiple_of(self.size.calls_a_kill) {
            let mut kills = self.kills.lock().unwrap();
            let victim = servers::to_kill(chance(call, 2));
            *kills += u64::from(victim.kill(&self.world, chance(call, 3)));
        }
    }

    /// It leaves each instance running, so that one measure can be compared with another.
    fn wait_for_recovery(&self) {
        for group in 0..GROUPS {
            let mut caller = Caller::v1(&self.http, &self.world.work_dir(), group);
            for server in &servers::ALL {
                wait_until(&format!("`{}` to answer again", server.name), || {
                    caller.echo(server.name, "{}", 0).is_ok()
                });
            }
        }
    }

    /// The calls that reached a server. None may have reached the wrong one, or come twice.
    fn arrivals(&self) -> HashSet<u64> {
        let mut arrived = HashSet::new();
        for server in &servers::ALL {
            for event in self.world.upstream(server.name).events() {
                if let Event::Received(line) = event
                    && let Some((_, rest)) = line.split_once(MARK)
                    && let Some((number, _)) = rest.split_once('}')
                {
                    let call = number.parse().unwrap();
                    assert_eq!(server_of(call), server.name, "{line}");
                    assert!(arrived.insert(call), "it came twice: {line}");
                }
            }
        }
        arrived
    }
}

fn is_echoed(caller: &mut Caller, call: u64, id: usize) -> bool {
    let (server, args) = (server_of(call), format!("{MARK}{call}}}"));
    let answer = caller.echo(server, &args, id);
    match &answer {
        Ok(echo) => assert_eq!(*echo, args),
        Err(error) => {
            let is_own = error.contains(&format!("server `{server}` "));
            assert!(is_own && server != servers::STEADY, "{server}: {error}");
        }
    }
    answer.is_ok()
}

fn server_of(call: u64) -> &'static str {
    servers::to_call(chance(call, 0)).name
}

/// The same for a call and a purpose in every run, whichever caller makes that call.
fn chance(call: u64, purpose: u8) -> u64 {
    use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
    BuildHasherDefault::<DefaultHasher>::default().hash_one((SEED, call, purpose))
}

/// macOS starts a process with too few for the callers.
fn allow_files(count: u64) {
    let mut limit = getrlimit(Resource::Nofile);
    limit.current = limit.current.map(|current| current.max(count));
    setrlimit(Resource::Nofile, limit).unwrap();
}
