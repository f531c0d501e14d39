//! Reads the page that a user submits, and the further pages of its list.

use url::Url;

use crate::links::Role;
use crate::list::{self, List};
use crate::reading::Reading;
use crate::story::Found;
use crate::{BookPage, ChapterLink, Layout, ListPage, ListRequest, More, Page, ProblemKind, Report, Rules, Status};
use crate::{address, gate, info, numbers};

/// A text of this many bytes is more than a synopsis or a notice.
const STORY: usize = 1200;

impl Rules {
    /// Reads a book's page. It may turn out to be one of its chapters, or the whole work.
    pub fn read_book(&self, page: Page) -> BookPage {
        let reading = match Reading::new(self, page, None) {
            Ok(reading) => reading,
            Err(problem) => return BookPage { report: problem.into(), ..BookPage::default() },
        };
        let mut report = reading.report();
        let mut book = BookPage { info: info::read(&reading, &mut report), ..BookPage::default() };
        let mut list = list::find(&reading, page.url, &mut report);
        let has_neighbours = reading.links_for(&[Role::NextChapter, Role::PreviousChapter]).next().is_some();
        let needs_text = has_neighbours || !list.is_sure || list.chapters.len() < 10;
        let found = needs_text.then(|| Found::new(&reading, None, &mut Report::default()));
        let is_story = found.as_ref().is_some_and(|found| is_story(found, &list, has_neighbours));
        // On a chapter's page, a list that lacks that chapter is a sidebar of recent or related ones.
        if is_story && !list.contains(page.url) {
            list = List::default();
            report.problems.clear();
        }
        let follow_up = list::follow_up(&reading, &list, None, &mut report);
        book.list = ListPage {
            chapters: Vec::new(),
            newest_first: list.newest_first,
            more: follow_up.more,
            detour: follow_up.detour,
        };
        let up = reading.url_for(&[Role::Book, Role::Index, Role::FullIndex]).or_else(|| breadcrumb(&reading));
        let up = up.filter(|_| !matches!(&book.list.more, More::Instead(_)) || reading.rule.list.request.is_empty());
        let is_serial = has_neighbours || reading.url_for(&[Role::Next, Role::NextPage, Role::Previous]).is_some();
        book.layout = match (follow_up.earlier, up.filter(|_| is_story && is_serial)) {
            (Some(url), _) | (_, Some(url)) => Layout::SeeBook(url),
            _ if !list.chapters.is_empty() || book.list.more != More::No => Layout::Listed,
            _ if is_story && is_serial => from_a_chapter(&reading, &mut report),
            _ if let Some(first) = reading.url_for(&[Role::Start]) => Layout::NextLinks(first),
            _ if is_story && !follow_up.counts_chapters => {
                report.decide("list", "a work on one page");
                list = List::default();
                make_one_page_work(&mut book, page.url);
                Layout::Listed
            }
            _ => {
                report_no_chapters(found.as_ref(), &mut report);
                Layout::Listed
            }
        };
        note_doubts(&reading, &list, &book.list.more, &mut report);
        book.list.chapters.append(&mut list.chapters);
        name_lone_download(&mut book);
        BookPage { report, ..book }
    }

    /// Reads the answer to a request for a page of the list.
    pub fn read_list(&self, page: Page, request: &ListRequest) -> (ListPage, Report) {
        let reading = match Reading::new(self, page, Some(request)) {
            Ok(reading) => reading,
            Err(problem) => return (ListPage::default(), problem.into()),
        };
        let mut report = reading.report();
        let list = list::find(&reading, &request.book, &mut report);
        let more = list::follow_up(&reading, &list, Some(request), &mut report).more;
        if list.chapters.is_empty() && more == More::No {
            report_no_chapters(Some(&Found::new(&reading, None, &mut Report::default())), &mut report);
        }
        note_doubts(&reading, &list, &more, &mut report);
        (ListPage { chapters: list.chapters, newest_first: list.newest_first, more, detour: None }, report)
    }
}

fn make_one_page_work(book: &mut BookPage, url: &Url) {
    let title = book.info.title.clone();
    book.list.chapters.push(ChapterLink { title, url: url.clone(), volume: None, stamp: None, locked: false });
    if book.info.status == Status::Unknown {
        book.info.status = Status::Finished;
    }
}

/// A download page labels its link with the file's name.
fn name_lone_download(book: &mut BookPage) {
    if let [only] = &mut book.list.chapters[..]
        && only.url.path().ends_with(&only.title)
        && only.title.contains(".htm")
    {
        only.title.clone_from(&book.info.title);
    }
}

/// Whether the page is there for its text, as a chapter or a whole work, and not for its list.
fn is_story(found: &Found, list: &List, has_neighbours: bool) -> bool {
    let (reading, tree) = (found.reading, &found.reading.tree);
    let is_synopsis = tree.ancestry(found.story.container).take(3).any(|node| tree[node].marks.synopsis);
    let is_ruled = found.is_ruled && reading.rule.is_strict();
    let is_numbered = numbers::is_chapter_title(&found.story.title)
        && reading.url_for(&[Role::Next, Role::NextPage, Role::Previous]).is_some();
    let is_catalogued = tree.meta(&["og:novel:latest_chapter_url", "og:novel:latest_chapter_name"]).is_some();
    let stands_alone =
        !list.is_sure && !is_catalogued && (found.size() >= STORY + 300 * list.chapters.len() || is_ruled);
    !is_synopsis
        && !list.is_ruled
        && found.size() > 0
        && (has_neighbours && (found.size() > 300 || !list.is_sure)
            || is_numbered && (!list.is_sure || found.size() > STORY)
            || stands_alone)
}

/// The deepest linked page that this one is filed under.
fn breadcrumb(reading: &Reading) -> Option<Url> {
    let urls = reading.links.iter().take(300).filter_map(|link| link.local_url(&reading.tree));
    urls.filter(|url| url.path() != "/" && address::is_above(url, &reading.tree.url)).max_by_key(|url| url.path().len())
}

/// A chapter with no way to a list: the book is whatever its links lead through.
fn from_a_chapter(reading: &Reading, report: &mut Report) -> Layout {
    report.decide("list", "next links");
    if let Some(first) = reading.url_for(&[Role::Start, Role::First]) {
        return Layout::SeeBook(first);
    }
    if reading.url_for(&[Role::PreviousChapter, Role::Previous]).is_some() {
        let message = "the book has no list and this is not its first chapter, so it starts here; submit the first chapter to get it all";
        report.add(ProblemKind::ListIncomplete, message);
    }
    Layout::NextLinks(reading.tree.url.clone())
}

fn report_no_chapters(found: Option<&Found>, report: &mut Report) {
    if let Some(problem) = found.and_then(gate::refusal) {
        report.problems = vec![problem];
        return;
    }
    let reader = report
        .rule
        .as_ref()
        .map_or("automatic extraction".to_owned(), |name| format!("the rule \"{name}\" and automatic extraction"));
    let message = format!(
        "{reader} found no chapters; the site may have changed or load its list by script, and `novelsync inspect` shows what was read"
    );
    report.add(ProblemKind::NoChapters, message);
}

fn note_doubts(reading: &Reading, list: &List, more: &More, report: &mut Report) {
    if list.chapters.is_empty() || matches!(more, More::Instead(_)) {
        return;
    }
    let rule = &reading.rule.list;
    if !list.is_ruled && (rule.links.is_some() || rule.json.is_some()) {
        reading.fell_back(if rule.links.is_some() { "list.links" } else { "list.json" }, report);
    }
    if !list.is_sure {
        report.add(
            ProblemKind::Unsure,
            "neither the titles nor the URLs of the links taken as the list look like chapters",
        );
    }
}
