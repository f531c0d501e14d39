//! How much memory a process takes.

/// A process's use of physical memory, in kilobytes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Memory {
    /// Now.
    pub resident: u64,
    /// Now, without the program's code and other mapped files.
    pub own: u64,
    /// At its highest so far.
    pub peak: u64,
}

impl Memory {
    /// None if the process has ended, or this is not Linux.
    pub fn of(pid: u32) -> Option<Self> {
        let status = std::fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
        let field = |name| status.split_once(name)?.1.split_whitespace().next()?.parse().ok();
        Some(Self { resident: field("VmRSS:")?, own: field("RssAnon:")?, peak: field("VmHWM:")? })
    }
}
