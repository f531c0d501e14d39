//! Reads one page of a chapter.

use url::Url;

use crate::links::Role;
use crate::reading::Reading;
use crate::story::{Found, without_page_marker};
use crate::words::excerpt;
use crate::{ChapterPage, Listed, Page, ProblemKind, Report, Rules, address, gate, next_page};

/// A text of fewer bytes than this needs something to vouch for it.
const SHORT: usize = 400;

impl Rules {
    /// Reads a chapter's page, or a later page of it.
    pub fn read_chapter(&self, page: Page, listed: Listed) -> ChapterPage {
        let reading = match Reading::new(self, page, None) {
            Ok(reading) => reading,
            Err(problem) => return ChapterPage { report: problem.into(), ..ChapterPage::default() },
        };
        let mut report = reading.report();
        let found = Found::new(&reading, listed.title, &mut report);
        let document = found.document();
        let problem = gate::refusal(&found).or_else(|| gate::scrambled(&found));
        match problem.or_else(|| gate::withheld(&found, document.is_empty(), listed.locked)) {
            // Of course no rule matches a page that is not a chapter.
            Some(problem) => report.problems = vec![problem],
            None => note_doubts(&found, &mut report),
        }
        let next_page = next_page::find(&found, listed.is_later_page, &mut report);
        let next_chapter = next_chapter(&reading, next_page.as_ref());
        ChapterPage {
            title: without_page_marker(&found.story.title).into_owned(),
            document,
            next_page,
            next_chapter,
            report,
        }
    }
}

fn note_doubts(found: &Found, report: &mut Report) {
    let has_navigation = found.reading.links.iter().any(|link| link.role.is_some_and(Role::is_navigation));
    if found.size() < SHORT && !found.story.is_vouched && !has_navigation {
        report.add(ProblemKind::Unsure, "the text is very short, and nothing on the page marks it as a chapter");
    } else if gate::has_swapped_characters(found) {
        report.add(ProblemKind::Unsure, "the site seems to have swapped common characters for rare ones");
    } else if let Some(line) = found.left_out() {
        let message = format!(
            "text beside the story was left out, from {}; if it belongs, name the story's element in a rule",
            excerpt(line)
        );
        report.add(ProblemKind::Unsure, message);
    }
}

fn next_chapter(reading: &Reading, next_page: Option<&Url>) -> Option<Url> {
    let urls = |roles| reading.links_for(roles).filter_map(|link| link.local_url(&reading.tree));
    // The last chapter's "next" often leads back to the list.
    let back: Vec<Url> = urls(&[Role::Index, Role::Book]).take(8).collect();
    // `/story/2` follows `/story`, so only a URL above this one is out.
    let is_above = |url: &Url| address::is_above(url, &reading.tree.url);
    urls(&[Role::NextChapter, Role::Next, Role::NextPage])
        .find(|url| Some(url) != next_page && !is_above(url) && !back.iter().any(|list| address::same_page(list, url)))
}
