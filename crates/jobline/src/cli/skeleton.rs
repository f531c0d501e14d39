/// The payload. It is stored as JSON, so keep old ones readable, and prefer ids to whole records.
#[derive(serde::Serialize, serde::Deserialize)]
pub struct Skeleton {
    pub id: u64,
}

// Register it with `Jobs::new().register::<Skeleton>(())`.
impl jobline::Job for Skeleton {
    const NAME: &'static str = "skeleton";
    type Context = ();

    fn options(&self) -> jobline::Options {
        jobline::Options::new().tries(3).backoff(jobline::Backoff::seconds([10, 60]))
    }

    /// An error passed up with `?` is retried. Any job may run twice, so make its writes safe to repeat.
    async fn run(&self, _context: &(), run: &jobline::Run) -> jobline::JobResult {
        println!("attempt {} at {}", run.attempt(), self.id);
        Ok(jobline::Outcome::Done)
    }
}
