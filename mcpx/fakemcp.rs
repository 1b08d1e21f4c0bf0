//! The `fakemcp` binary.

fn main() -> std::process::ExitCode {
    fakemcp::main()
}
