//! The JSON routes.

mod dags;
mod failed;
mod jobs;
mod queues;
mod submission;
mod workflows;

pub use self::failed::find as find_failed;
pub use self::workflows::find as find_workflow;
use crate::web::Routes;

pub fn routes() -> Routes {
    jobs::routes().merge(dags::routes()).merge(workflows::routes()).merge(queues::routes()).merge(failed::routes())
}
