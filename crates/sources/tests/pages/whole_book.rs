use document::Document;
use sources::{Furniture, outliers};

/// Ten chapters, each of six lines of its own, with `more` added.
fn chapters(more: impl Fn(usize, &mut Vec<String>)) -> Vec<Document> {
    let chapter = |number: usize| {
        let mut lines = (0..6)
            .map(|line| format!("The {} walked {} paces.", "z".repeat(number + 1), "y".repeat(line + 1)))
            .collect();
        more(number, &mut lines);
        Document::from_paragraphs(lines)
    };
    (0..10).map(chapter).collect()
}

fn stripped(mut book: Vec<Document>) -> Vec<Document> {
    let furniture = Furniture::learn(&book);
    for chapter in &mut book {
        furniture.strip(chapter);
    }
    book
}

#[test]
fn a_line_to_the_reader_in_most_chapters_is_removed_wherever_it_is() {
    let book =
        chapters(|number, lines| lines.insert(number % 6, format!("Bookmark Lantern House, home of {number} tales!")));
    assert_eq!(stripped(book), chapters(|_, _| ()));
}

#[test]
fn refrains_and_speech_stay() {
    let book = chapters(|number, lines| {
        lines.insert(3, "And the river kept its counsel.".into());
        lines.push("“Keep reading,” she said.".into());
        lines.extend((number < 4).then(|| "So ended another day.".into()));
    });
    assert_eq!(stripped(book.clone()), book);
}

#[test]
fn a_line_that_closes_every_chapter_is_set_apart_but_not_lost() {
    let chapter = stripped(chapters(|_, lines| lines.push("Lantern House, by the old mill.".into()))).remove(0);
    assert_eq!((chapter.body.len(), &*chapter.notes_after[0].text()), (6, "Lantern House, by the old mill."));
}

#[test]
fn only_a_far_shorter_chapter_is_suspect() {
    assert_eq!(outliers(&[3000, 2800, 90, 3100, 900, 9000]), [2]);
    assert_eq!(outliers(&[3000, 90]), [0; 0]);
}
