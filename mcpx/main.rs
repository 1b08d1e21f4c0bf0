//! The `mcpx` binary.

fn main() -> std::process::ExitCode {
    mcpx_cli::main()
}
