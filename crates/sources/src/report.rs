//! What went wrong with a page, and what decided how it was read.

use serde::{Deserialize, Serialize};

/// Comes with everything that is read.
#[derive(Clone, Debug, Default)]
pub struct Report {
    /// Empty for a page that was read well.
    pub problems: Vec<Problem>,
    /// The name of the rule that matched.
    pub rule: Option<String>,
    /// Which rule or heuristic gave each part.
    pub decisions: Vec<Decision>,
}

/// How one part of a page was found.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Decision {
    /// The part, such as `title` or `text`.
    pub part: &'static str,
    /// The rule's key or the heuristic's name.
    pub by: String,
}

/// Something that a sync reports.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct Problem {
    /// What kind of thing it is.
    pub kind: ProblemKind,
    /// A sentence for the user: the cause and, where there is one, the cure.
    pub message: String,
}

/// The kinds of [`Problem`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ProblemKind {
    /// The page is past a limit of size or nesting.
    PastLimit,
    /// The bytes are not in the declared charset, or none is declared and they are not UTF-8.
    Charset,
    /// The site says that requests come too fast.
    Throttled,
    /// A bot check.
    Challenge,
    /// The site wants a login or a password.
    Login,
    /// The site wants an age confirmation.
    AgeGate,
    /// An error page, served as if all were well.
    ErrorPage,
    /// A paywall, with or without a teaser.
    Locked,
    /// No text, or a note that it is coming.
    Placeholder,
    /// The text needs the site's font or script to be read.
    Scrambled,
    /// The site says that it cut the text short.
    Truncated,
    /// No chapter list was found.
    NoChapters,
    /// The list has more chapters than can be reached.
    ListIncomplete,
    /// Rows of the list have no usable link.
    RowsWithoutLink,
    /// Part of a rule matched nothing, so automatic extraction stood in.
    RuleFellBack,
    /// The page was read, but something about it is doubtful.
    Unsure,
}

/// What a sync should do about a [`Problem`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Remedy {
    /// Use what was read, and show the problem.
    Warn,
    /// Use what was read, but the book has a gap: the task ends incomplete.
    Gap,
    /// Store nothing. Try again after a while.
    Retry,
    /// Store nothing. The chapter is not there yet; look again at the next sync.
    Recheck,
    /// Store nothing. List the chapter as locked; look again at the next sync.
    Locked,
    /// Store nothing and do not retry: only the user can change this.
    GiveUp,
    /// Store nothing. Pause the host, then try again without spending an attempt.
    BackOff,
}

impl ProblemKind {
    /// What a sync should do.
    pub fn remedy(self) -> Remedy {
        match self {
            Self::RuleFellBack | Self::Unsure => Remedy::Warn,
            Self::ListIncomplete | Self::RowsWithoutLink => Remedy::Gap,
            Self::ErrorPage | Self::Truncated => Remedy::Retry,
            Self::Placeholder => Remedy::Recheck,
            Self::Locked => Remedy::Locked,
            Self::Throttled => Remedy::BackOff,
            Self::PastLimit
            | Self::Charset
            | Self::Challenge
            | Self::Login
            | Self::AgeGate
            | Self::Scrambled
            | Self::NoChapters => Remedy::GiveUp,
        }
    }
}

impl Problem {
    pub(crate) fn new(kind: ProblemKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into() }
    }
}

impl From<Problem> for Report {
    fn from(problem: Problem) -> Self {
        Self { problems: vec![problem], ..Self::default() }
    }
}

impl Report {
    /// The problem that forbids storing what was read, if there is one.
    pub fn blocker(&self) -> Option<&Problem> {
        self.problems.iter().filter(|problem| problem.kind.remedy() > Remedy::Gap).max_by_key(|p| p.kind.remedy())
    }

    pub(crate) fn add(&mut self, kind: ProblemKind, message: impl Into<String>) {
        self.problems.push(Problem::new(kind, message));
    }

    pub(crate) fn decide(&mut self, part: &'static str, by: impl Into<String>) {
        self.decisions.push(Decision { part, by: by.into() });
    }
}
