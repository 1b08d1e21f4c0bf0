//! The directories, environment and config of one test.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, thread};

use coverage_ledger_probe::testing::setup;
use serde_json::{Value, json};

use crate::fake::Fake;
use crate::run::Run;
use crate::upstream::Upstream;
use crate::watchdog::{self, Watchdog};
use crate::{failure_report, layout, proxy};

/// Inherited variables that would change what the gateway does, or how it prints.
const SCRUBBED_PREFIXES: [&str; 4] = ["MCPX_", "XDG_", "CLICOLOR", "NO_COLOR"];

/// Each variable and its directory under the root.
const DIRECTORIES: [(&str, &str); 6] = [
    ("HOME", "home"),
    ("PWD", "work"),
    ("TMPDIR", "tmp"),
    ("XDG_CONFIG_HOME", "config"),
    ("MCPX_STATE_DIR", "state"),
    ("MCPX_CACHE_DIR", "cache"),
];

/// One test's isolated directories and environment. Its processes and files end with it.
pub struct World {
    root: PathBuf,
    watchdog: Watchdog,
}

impl World {
    /// A world with no config file and no daemon.
    pub fn new() -> Self {
        setup(|| {
            // The root is not in `TMPDIR`, which on macOS leaves little room in a socket's path.
            let root = tempfile::Builder::new()
                .prefix("mcpx-test-")
                .tempdir_in("/tmp");
            let root = root.expect("/tmp is writable").keep();
            let root = root.canonicalize().expect("the root exists");
            let watchdog = Watchdog::start(&root);
            for (_, directory) in DIRECTORIES {
                fs::create_dir(root.join(directory)).expect("the root is writable");
            }
            Self { root, watchdog }
        })
    }

    /// A world whose one server is named `fake`.
    pub fn with_server(fake: Fake) -> Self {
        Self::with_servers([("fake", fake)])
    }

    /// A world with these servers.
    pub fn with_servers<'a>(fakes: impl IntoIterator<Item = (&'a str, Fake)>) -> Self {
        let world = Self::new();
        for (name, fake) in fakes {
            world.add_server(name, fake);
        }
        world
    }

    /// The directory that holds all the others.
    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn home(&self) -> PathBuf {
        self.root.join("home")
    }

    /// The working directory of commands.
    pub fn work_dir(&self) -> PathBuf {
        self.root.join("work")
    }

    pub fn state_dir(&self) -> PathBuf {
        self.root.join("state")
    }

    pub fn cache_dir(&self) -> PathBuf {
        self.root.join("cache")
    }

    /// The user's config file, which [`set`](Self::set) and [`add_server`](Self::add_server) edit.
    pub fn config_file(&self) -> PathBuf {
        self.root.join("config").join(layout::USER_CONFIG)
    }

    /// Writes a file atomically, since a daemon may be watching, and creates its directories. A
    /// relative path starts at the working directory.
    pub fn write(&self, path: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.work_dir().join(path);
        setup(|| {
            let draft = path.with_added_extension("draft");
            fs::create_dir_all(path.parent().expect("a file has a directory"))
                .and_then(|()| fs::write(&draft, contents))
                .and_then(|()| fs::rename(&draft, &path))
                .unwrap_or_else(|error| panic!("cannot write {}: {error}", path.display()));
        });
        path
    }

    /// Writes a project's config file, and has the user trust it.
    pub fn write_trusted(&self, path: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.write(path, contents);
        let directory = path.with_file_name("");
        setup(|| self.mcpx(["trust"]).current_dir(directory).stdout());
        path
    }

    /// Reads a file. A relative path starts at the working directory.
    #[track_caller]
    pub fn read(&self, path: impl AsRef<Path>) -> String {
        let path = self.work_dir().join(path);
        match fs::read_to_string(&path) {
            Ok(text) => text,
            Err(error) => panic!("cannot read {}: {error}", path.display()),
        }
    }

    /// Puts a value in the user's config, at a path such as `pool.callTimeout` or
    /// `mcpServers.fake.mcpx.namespace`.
    pub fn set(&self, path: &str, value: impl Into<Value>) -> &Self {
        self.edit_config(path.split('.'), value.into());
        self
    }

    /// Puts a fake server in the user's config.
    pub fn add_server(&self, name: &str, fake: Fake) -> Upstream {
        let entry = self.install(name, fake);
        self.edit_config(["mcpServers", name], entry);
        self.upstream(name)
    }

    /// Writes a fake's script, and returns the `mcpServers` entry that runs it, for a test that
    /// writes its own config. A process that starts later reads the new script.
    pub fn install(&self, name: &str, mut fake: Fake) -> Value {
        let upstream = self.upstream(name);
        fake.script.record = Some(upstream.record_file());
        fake.script.gates = upstream.gates();
        setup(|| {
            let script = serde_json::to_vec(&fake.script).expect("a script is JSON");
            let file = self.write(upstream.script_file(), script);
            let program = layout::fakemcp_path();
            if let Some(transport) = fake.transport.http_flag() {
                let flags = ["--transport", transport, "--script"];
                let run = self.run(program).args(flags).args([file]);
                let url = run.spawn().read_line();
                self.write(upstream.url_file(), &url);
                return json!({"url": url});
            }
            match fake.shell {
                Some(shell) => {
                    json!({"command": "sh", "args": ["-c", shell, "sh", program, "--script", file]})
                }
                None => json!({"command": program, "args": ["--script", file]}),
            }
        })
    }

    /// The fake of this name.
    pub fn upstream(&self, name: &str) -> Upstream {
        Upstream::new(self.root.join("fakes").join(name))
    }

    /// The fake of [`with_server`](Self::with_server).
    pub fn fake(&self) -> Upstream {
        self.upstream("fake")
    }

    /// A run of the real `mcpx`.
    pub fn mcpx(&self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Run {
        self.run(layout::mcpx_path()).args(args)
    }

    /// A run of any program in this world.
    pub fn run(&self, program: impl AsRef<OsStr>) -> Run {
        let mut command = Command::new(program);
        for (name, _) in env::vars_os() {
            let has_prefix = |prefix| name.to_string_lossy().starts_with(prefix);
            if SCRUBBED_PREFIXES.into_iter().any(has_prefix) {
                command.env_remove(&name);
            }
        }
        command
            .current_dir(self.work_dir())
            .envs(DIRECTORIES.map(|(name, directory)| (name, self.root.join(directory))))
            .envs(proxy::variables())
            .env(watchdog::MARKER, &self.root);
        Run::new(command)
    }

    /// The ids of this world's live processes, however they were started.
    pub fn processes(&self) -> Vec<u32> {
        watchdog::marked_processes(&self.root)
    }

    fn edit_config<'a>(&self, keys: impl IntoIterator<Item = &'a str>, value: Value) {
        setup(|| {
            let mut config = match fs::read(self.config_file()) {
                Ok(bytes) => serde_json::from_slice(&bytes).expect("the config is plain JSON"),
                Err(_) => json!({}),
            };
            let keys = keys.into_iter();
            *keys.fold(&mut config, |parent, key| &mut parent[key]) = value;
            self.write(self.config_file(), format!("{config:#}\n"));
        });
    }
}

impl Default for World {
    fn default() -> Self {
        Self::new()
    }
}

impl Drop for World {
    fn drop(&mut self) {
        if thread::panicking() {
            failure_report::print(&self.root);
        }
        setup(|| self.watchdog.finish());
    }
}
