fn main() -> std::process::ExitCode {
    novelsync::main()
}
