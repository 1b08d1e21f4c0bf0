//! What Cargo runs in place of the compiler in the ledger's build.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, io};

use cargo_metadata::semver::{Version, VersionReq};

use super::hooks::{self, FAULT_VARIABLE, INNER_VARIABLE, UNNEEDED_VARIABLE, VERSION_VARIABLE};
use super::libraries::{LIBRARIES, Library};
use super::patch::copy_package;
use super::rustc_args::RustcArgs;

const RUNTIME: &str = "coverage_ledger_runtime";
const STD: &str = "coverage_ledger_std";
const PROBE: &str = "coverage_ledger_probe";

/// Compiles one crate, if this program was started as the wrapper.
pub fn run_if_asked() -> Option<ExitCode> {
    let mut words = env::args_os();
    let own = PathBuf::from(words.next()?);
    let hooks = own.parent().filter(|_| own.ends_with(hooks::WRAPPER))?;
    // With a workspace wrapper, such as clippy's, the compiler's path is a second word.
    let mut compiler = vec![words.next()?];
    let mut words = words.peekable();
    compiler.extend(words.next_if(|word| Path::new(word).ends_with("rustc")));
    let call = Call {
        hooks,
        compiler,
        args: RustcArgs(words.collect()),
    };
    Some(call.run().unwrap_or_else(|error| {
        eprintln!("error: {error}");
        let _ = env::var_os(FAULT_VARIABLE).map(|path| fs::write(path, error.to_string()));
        ExitCode::FAILURE
    }))
}

struct Call<'a> {
    hooks: &'a Path,
    compiler: Vec<OsString>,
    args: RustcArgs,
}

impl Call<'_> {
    fn run(mut self) -> io::Result<ExitCode> {
        if !self.is_ours() {
            return Err(self.command().exec());
        }
        let runtime = self.runtime_directory();
        // Any crate may depend on a hooked one.
        self.args.add("-L", "dependency", &runtime);
        let (name, version) = (variable("CARGO_PKG_NAME"), variable("CARGO_PKG_VERSION"));
        let is_product = self.args.is_product();
        let original = self.args.source().cloned().unwrap_or_default();
        let is_patched = |library: &&Library| {
            let versions = VersionReq::parse(library.versions).unwrap_or_default();
            let is_lib = self.args.value("--crate-name") == Some(library.package);
            is_lib && Version::parse(&version).is_ok_and(|it| versions.matches(&it))
        };
        let (mut is_instrumented, mut is_hooked) = (false, true);
        let patched = LIBRARIES.iter().find(is_patched);
        let links_runtime = if let Some(library) = patched {
            is_hooked = self.patch(library, &version)?;
            library.links_runtime
        } else if is_product && self.args.value("--crate-name") == Some(PROBE) {
            self.set_source(self.hooks.join("probe.rs"));
            true
        } else if is_product
            && self
                .args
                .source()
                .is_some_and(|it| Path::new(it).is_relative())
        {
            // Cargo names the workspace's own files by relative paths.
            is_instrumented = true;
            if !self
                .args
                .values("--extern")
                .any(|it| it.starts_with("std="))
            {
                self.args.add("--extern", "std", &rlib(&runtime, STD));
            }
            true
        } else {
            return Err(self.command().exec());
        };
        if links_runtime {
            self.build_runtime(&runtime)?;
            self.args.add("--extern", RUNTIME, &rlib(&runtime, RUNTIME));
        }
        // The project's lints are not for the hooks' code.
        if self.args.value("--cap-lints").is_none() {
            self.args.0.push("--cap-lints=allow".into());
        }
        let mut command = self.command();
        command.envs(is_instrumented.then_some(("COVERAGE_LEDGER_INSTRUMENT", name)));
        match (command.status()?.code(), patched) {
            (Some(0), _) => {}
            (Some(1), Some(library)) if is_unneeded(library) => {
                self.set_source(original.into());
                is_hooked = false;
                if !self.command().status()?.success() {
                    return Ok(ExitCode::FAILURE);
                }
            }
            (Some(1), Some(library)) => {
                let refusal = library.refusal(&version, "it does not compile with the hook");
                return Err(io::Error::other(refusal));
            }
            _ => return Ok(ExitCode::FAILURE),
        }
        if let Some(path) = self.args.dep_info() {
            let version = self.hooks.file_name().unwrap_or_default().display();
            let mut file = File::options().append(true).open(path)?;
            writeln!(file, "\n# env-dep:{VERSION_VARIABLE}={version}")?;
            if !is_hooked {
                let unneeded = variable(UNNEEDED_VARIABLE);
                writeln!(file, "# env-dep:{UNNEEDED_VARIABLE}={unneeded}")?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }

    /// Build scripts ask the compiler questions, and tests build other projects. Those stay plain.
    fn is_ours(&self) -> bool {
        let Some(target) = self.hooks.ancestors().nth(2) else {
            return false;
        };
        let out = self.args.value("--out-dir");
        env::var_os("CARGO_TARGET_DIR").is_some_and(|it| it == target)
            && out.is_some_and(|out| Path::new(out).starts_with(target))
            && self.args.value("--crate-name") == Some(&variable("CARGO_CRATE_NAME"))
    }

    fn command(&self) -> Command {
        let inner = env::var_os(INNER_VARIABLE).filter(|it| !it.is_empty());
        let mut words = inner.iter().chain(&self.compiler).chain(&self.args.0);
        let mut command = Command::new(words.next().expect("there is a compiler"));
        command.args(words).env_remove("COVERAGE_LEDGER_INSTRUMENT");
        command
    }

    fn set_source(&mut self, path: PathBuf) {
        if let Some(source) = self.args.source() {
            *source = path.into();
        }
    }

    /// Has the compiler read a patched copy of the library. False for one that cannot be patched,
    /// and need not be.
    fn patch(&mut self, library: &Library, version: &str) -> io::Result<bool> {
        let copy = self.hooks.join(self.args.stem());
        copy_package(variable("CARGO_MANIFEST_DIR").as_ref(), &copy)?;
        let src = copy.join("src");
        if let Some((from, to)) = library.module {
            hooks::write_sources(from, &src.join(to))?;
        }
        match library.edits.iter().try_for_each(|edit| edit.apply(&src)) {
            Ok(()) => self.set_source(src.join("lib.rs")),
            Err(_) if is_unneeded(library) => return Ok(false),
            Err(cause) => return Err(io::Error::other(library.refusal(version, &cause))),
        }
        Ok(true)
    }

    fn rustc(&self) -> &OsString {
        &self.compiler[self.compiler.len() - 1]
    }

    /// Where the runtime for this compiler and target is, or will be.
    fn runtime_directory(&self) -> PathBuf {
        let mut hasher = DefaultHasher::new();
        (self.rustc(), self.args.value("--target")).hash(&mut hasher);
        self.hooks.join(format!("{:016x}", hasher.finish()))
    }

    /// The first crate that links the runtime builds it, while the others go on compiling.
    fn build_runtime(&self, directory: &Path) -> io::Result<()> {
        let (rustc, target) = (self.rustc(), self.args.value("--target"));
        let lock = File::open(self.hooks)?;
        lock.lock()?;
        if directory.exists() {
            return Ok(());
        }
        let draft = directory.with_extension("draft");
        let runtime = format!("{RUNTIME}={}", rlib(&draft, RUNTIME).display());
        for (name, source, externs) in [
            (RUNTIME, "runtime/lib.rs", &[][..]),
            (STD, "std.rs", &["--extern", &runtime]),
        ] {
            let mut command = Command::new(rustc);
            command.args(["--edition=2024", "--crate-type=rlib", "-Copt-level=1"]);
            command
                .args(["--cap-lints=allow", "--crate-name", name])
                .args(externs);
            command.args(target.map(|target| format!("--target={target}")));
            command.args([OsStr::new("--out-dir"), draft.as_os_str()]);
            let output = command.arg(self.hooks.join(source)).output()?;
            if !output.status.success() {
                return Err(io::Error::other(format!(
                    "the ledger's hooks do not compile. They need Rust 1.85 or newer\n{}",
                    String::from_utf8_lossy(&output.stderr)
                )));
            }
        }
        fs::rename(draft, directory)
    }
}

fn is_unneeded(library: &Library) -> bool {
    (variable(UNNEEDED_VARIABLE).split(' ')).any(|it| it == library.package)
}

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_default()
}

fn rlib(directory: &Path, name: &str) -> PathBuf {
    directory.join(format!("lib{name}.rlib"))
}
