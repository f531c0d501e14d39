//! A task's page, and its words.

use askama::Template;
use axum::extract::State;
use axum::response::Html;
use jobline_web::Id;
use jobs::{App, Reason, Status, Task};
use utoipa_axum::routes;

use super::page::{Page, show};
use crate::{Answer, Routes};

const ON_THE_SHELF: u32 = 6;
/// How long the library's page shows that a task failed.
const FAILURE_SHOWN_MS: i64 = 3_600_000;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(task))
}

#[derive(Template)]
#[template(path = "task.html")]
struct TaskView {
    page: Page,
    task: Task,
}

/// A task's page
#[utoipa::path(get, path = "/tasks/{id}")]
async fn task(State(app): State<App>, page: Page, Id(id): Id) -> Answer<Html<String>> {
    show(TaskView { page, task: app.tasks().show(id).await? })
}

/// The tasks for the library's page: those under way, then recent failures that no later task has made up for.
pub async fn current(app: &App) -> Answer<Vec<Task>> {
    let (mut tasks, latest) =
        tokio::try_join!(app.tasks().unfinished(ON_THE_SHELF), app.tasks().list(None, ON_THE_SHELF))?;
    let recent = |task: &Task| task.finished_at.is_some_and(|end| app.queue.now() - end.0 < FAILURE_SHOWN_MS);
    let is_last = |task: &Task| !latest.iter().any(|other| other.url == task.url && other.id > task.id);
    tasks.extend(latest.iter().filter(|task| task.status == Status::Failed && recent(task) && is_last(task)).cloned());
    Ok(tasks)
}

pub fn is_active(task: &Task) -> bool {
    !task.status.has_ended()
}

/// Its CSS class, and its name.
pub fn status(page: &Page, task: &Task) -> (&'static str, &'static str) {
    match task.status {
        Status::Pending => ("pending", page.say("In line", "排队中")),
        Status::Processing if task.waiting.is_some() => ("warn", page.say("Waiting", "等待中")),
        Status::Processing => ("processing", page.say("Downloading", "下载中")),
        Status::Completed => ("completed", page.say("Complete", "已完成")),
        Status::Incomplete => ("incomplete", page.say("Incomplete", "有缺章")),
        Status::Failed => ("failed", page.say("Failed", "失败")),
        Status::Cancelled => ("cancelled", page.say("Cancelled", "已取消")),
    }
}

pub fn reason(page: &Page, task: &Task) -> Option<&'static str> {
    Some(match task.waiting.as_ref().map(|waiting| waiting.reason) {
        Some(Reason::OtherTasks) => page.say("Waiting for other books to finish.", "正在等待其他书下载完成。"),
        Some(Reason::SiteAsked) => page.say("The site asked us to pause.", "网站要求暂停访问。"),
        Some(Reason::SiteBusy) => page.say("The site is busy, so we are pausing.", "网站繁忙，暂停片刻。"),
        Some(Reason::Retry) => page.say("A page failed and will be tried again.", "有页面下载失败，稍后会重试。"),
        None if task.status == Status::Pending => page.say("Waiting for a worker.", "正在等待工作进程。"),
        None => return None,
    })
}
