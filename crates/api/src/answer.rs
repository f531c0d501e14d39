//! What handlers return.

use axum::response::{IntoResponse, Response};
use jobline_web::Problem;

/// `?` turns the errors of the queue and of the library into problem documents.
pub type Answer<T> = Result<T, Failure>;

pub struct Failure(Problem);

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        self.0.into_response()
    }
}

impl From<Problem> for Failure {
    fn from(problem: Problem) -> Self {
        Self(problem)
    }
}

impl From<jobline::Error> for Failure {
    fn from(error: jobline::Error) -> Self {
        Self(error.into())
    }
}

impl From<library::Error> for Failure {
    fn from(error: library::Error) -> Self {
        use library::Error::*;
        Self(match error {
            NoNovel(_) | NoChapter(_) | NoVersion(_) => Problem::not_found(error),
            Invalid(_) => Problem::invalid(error),
            Database(_) => Problem::unavailable(error),
            _ => Problem::internal(error),
        })
    }
}

impl From<jobs::Error> for Failure {
    fn from(error: jobs::Error) -> Self {
        match error {
            jobs::Error::BadUrl(cause) => Problem::invalid(cause).into(),
            jobs::Error::NotFound(_) => Problem::not_found(error).into(),
            jobs::Error::Queue(error) => error.into(),
            jobs::Error::Library(error) => error.into(),
        }
    }
}
