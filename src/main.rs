fn main() -> std::process::ExitCode {
    sculler::host::with_large_stack(sculler::cli::main)
}
