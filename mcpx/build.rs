//! Chooses how `mcpx` is linked on Linux. Most of a command's time, and of the daemon's memory, is
//! the loading of the program's own pages.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

fn main() {
    let order = Path::new(&variable("CARGO_MANIFEST_DIR")).join("mcpx/hot-functions.ld");
    println!("cargo::rerun-if-changed=mcpx/hot-functions.ld");
    let target = variable("TARGET");
    if !target.ends_with("-linux-gnu") || target != variable("HOST") {
        return;
    }
    let wanted = match &*variable("PROFILE") {
        "release" => vec![
            // Puts the functions of common uses side by side.
            format!("-T{}", order.display()),
            // Shrinks the table of relocations, which each start reads. It needs glibc 2.36.
            "-Wl,-z,pack-relative-relocs".to_owned(),
            // Spares each start a shared library, which only a panic uses.
            "-Wl,--push-state,-Bstatic,--whole-archive,-lgcc_eh,--pop-state".to_owned(),
        ],
        // Tests start the program thousands of times, and a debug build is slow to relocate.
        _ => vec!["-no-pie".to_owned()],
    };
    for argument in wanted.iter().filter(|argument| works(argument)) {
        println!("cargo::rustc-link-arg-bin=mcpx={argument}");
    }
}

/// Whether an empty program links and runs with this argument. Some linkers lack each of them.
fn works(argument: &str) -> bool {
    let program = PathBuf::from(variable("OUT_DIR")).join("trial");
    let source = program.with_extension("rs");
    fs::write(&source, "fn main() {}").expect("Cargo has made the directory");
    let mut rustc = Command::new(variable("RUSTC"));
    rustc.arg(source).arg("-o").arg(&program);
    rustc.args(variable("CARGO_ENCODED_RUSTFLAGS").split_terminator('\x1f'));
    rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    rustc.arg(format!("-Clink-arg={argument}"));
    let succeeds = |command: &mut Command| command.output().is_ok_and(|run| run.status.success());
    succeeds(&mut rustc) && succeeds(&mut Command::new(program))
}

fn variable(name: &str) -> String {
    env::var(name).expect("Cargo sets it")
}
