//! The servers under load, and how they are killed.

use std::process::Command;

use mcpx_harness::{Fake, Revision, Signal, Step, Transport, World, json};
use rustix::process::{Pid, kill_process};

pub(super) struct Server {
    pub(super) name: &'static str,
    transport: Transport,
    revision: Revision,
    scope: &'static str,
    sharing: &'static str,
    /// Of every thousand calls.
    share: u64,
}

const fn stdio(name: &'static str, revision: Revision, scope: &'static str, share: u64) -> Server {
    Server {
        name,
        transport: Transport::Stdio,
        revision,
        scope,
        sharing: "shared",
        share,
    }
}

/// It is never killed, so none of its calls may fail.
pub(super) const STEADY: &str = "steady";

pub(super) const ALL: [Server; 9] = [
    stdio(STEADY, Revision::Nov2025, "global", 300),
    stdio("modern", Revision::Jul2026, "global", 200),
    stdio("persession", Revision::Jun2025, "session", 200),
    stdio("perdirectory", Revision::Mar2025, "cwd", 130),
    stdio("percall", Revision::Nov2025, "call", 5),
    Server {
        sharing: "exclusive",
        ..stdio("exclusive", Revision::Nov2025, "parent-session", 65)
    },
    Server {
        transport: Transport::Http,
        ..stdio("streams", Revision::Nov2025, "session", 40)
    },
    Server {
        transport: Transport::HttpJson,
        ..stdio("stateless", Revision::Jul2026, "global", 40)
    },
    Server {
        transport: Transport::Sse,
        ..stdio("sse", Revision::Nov2024, "global", 20)
    },
];

/// Each is chosen as often as its share says.
pub(super) fn to_call(chance: u64) -> &'static Server {
    let mut rest = chance % 1000;
    let is_chosen = |server: &&Server| {
        let is_within = rest < server.share;
        rest = rest.saturating_sub(server.share);
        is_within
    };
    ALL.iter().find(is_chosen).unwrap()
}

pub(super) fn to_kill(chance: u64) -> &'static Server {
    &ALL[1 + chance as usize % (ALL.len() - 1)]
}

impl Server {
    fn fake(&self) -> Fake {
        let fake = Fake::tool("echo", [Step::Echo]);
        fake.revision(self.revision).over(self.transport)
    }

    pub(super) fn add_to(&self, world: &World) {
        world.add_server(self.name, self.fake());
        let pooling = json!({"scope": self.scope, "sharing": self.sharing});
        world.set(&format!("mcpServers.{}.mcpx", self.name), pooling);
    }

    /// Kills one of its processes, if any runs. The daemon restarts no server on HTTP, so another
    /// takes the place of that one in the config.
    pub(super) fn kill(&self, world: &World, chance: u64) -> bool {
        let (mut pids, alive) = (world.upstream(self.name).pids(), world.processes());
        pids.retain(|pid| alive.contains(pid));
        let Some(place) = (chance as usize).checked_rem(pids.len()) else {
            return false;
        };
        // In a long run the ids wrap, and that of an ended process may be another server's by now.
        let listing = Command::new("ps")
            .args(["-ww", "-o", "args=", "-p", &pids[place].to_string()])
            .output();
        let args = String::from_utf8_lossy(&listing.unwrap().stdout).into_owned();
        if !args.contains(&format!("/{}/", self.name)) {
            return false;
        }
        let is_remote = self.transport != Transport::Stdio;
        let successor = is_remote.then(|| world.install(self.name, self.fake()));
        // An instance may end by itself at any moment.
        let pid = Pid::from_raw(pids[place].try_into().unwrap()).unwrap();
        let was_running = kill_process(pid, Signal::KILL).is_ok();
        if let Some(mut entry) = successor {
            let key = format!("mcpServers.{}.url", self.name);
            world.set(&key, entry["url"].take());
        }
        was_running
    }
}
