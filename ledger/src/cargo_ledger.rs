fn main() -> std::process::ExitCode {
    coverage_ledger::commands::main()
}
