//! Telling a renamed novel from another one at the same URL.

use library::Novel;
use sources::More;

use crate::list::{Front, Page};
use crate::trouble::Trouble;
use crate::visit::Visit;

/// Succeeds if one of three chapters that `page` leads to is a chapter of `novel`.
pub(super) async fn confirm(visit: &Visit<'_>, novel: &Novel, page: &Page, front: &Front) -> Result<(), Trouble> {
    let listed = match &page.list.more {
        More::Instead(whole) => visit.fetch_list(whole).await?.list.chapters,
        _ => page.list.chapters.clone(),
    };
    let mut places = vec![0, listed.len() / 2, listed.len().saturating_sub(1)];
    places.dedup();
    let samples = places.iter().filter_map(|place| listed.get(*place)).map(|link| (&link.url, link.title.as_str()));
    let samples: Vec<_> = samples.chain(front.first_chapter.iter().map(|url| (url, ""))).collect();
    for (url, title) in samples {
        match visit.fetch_story(novel.id, url, title, false).await {
            Ok(story) if visit.app.library.recognises(novel.id, &story.document).await? => return Ok(()),
            Err(trouble) if !trouble.is_final() => return Err(trouble),
            _ => {}
        }
    }
    Err(Trouble::Final(format!(
        "this URL now shows another book, “{}”, so the stored “{}” was left as it is",
        front.info.title, novel.title
    )))
}
