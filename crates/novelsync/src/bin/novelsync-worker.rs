fn main() -> std::process::ExitCode {
    novelsync::worker_main()
}
