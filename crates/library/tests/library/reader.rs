//! The reader's choices.

use image::ImageFormat;
use library::{Error, MAX_IMAGE_BYTES};

use crate::shelf::{Shelf, Site, page, picture};

on_both_databases!(corrections_outlast_updates, the_place_follows_its_chapter, what_is_no_usable_picture_is_refused);

async fn corrections_outlast_updates(shelf: Shelf) {
    let mut site = Site::new(3);
    site.info.cover_url = Some("http://books.test/cover.png".into());
    let novel = shelf.sync(&site).await.novel;
    let [theirs, ours] = [1, 2].map(|shade| picture(ImageFormat::Png, shade));
    shelf.store_image(novel, "http://books.test/cover.png", theirs.clone()).await.unwrap();
    shelf.set_cover(novel, Some(ours.clone())).await.unwrap();
    shelf.rename(novel, Some(" Salt "), Some("Heron")).await.unwrap();
    shelf.hide(novel, &[shelf.chapters(novel).await.unwrap()[1].id], true).await.unwrap();

    site.info.title = "The Salt Road, revised".into();
    site.pages.insert(0, page(9));
    shelf.sync(&site).await;
    let after = shelf.novel(novel).await.unwrap();
    assert_eq!(
        (after.title.as_str(), after.author.as_deref(), after.chapters, after.has_cover),
        ("Salt", Some("Heron"), 3, true)
    );
    assert_eq!(shelf.cover(novel).await.unwrap().unwrap().bytes, ours);
    site.pages.remove(2);
    assert_eq!(shelf.texts(novel).await, site.texts());

    shelf.rename(novel, Some(""), None).await.unwrap();
    shelf.set_cover(novel, None).await.unwrap();
    let after = shelf.novel(novel).await.unwrap();
    assert_eq!((after.title, after.author.as_deref()), (site.info.title, Some("Heron")));
    assert_eq!(shelf.cover(novel).await.unwrap().unwrap().bytes, theirs);
}

async fn the_place_follows_its_chapter(shelf: Shelf) {
    let mut site = Site { positional: true, ..Site::new(3) };
    let novel = shelf.sync(&site).await.novel;
    shelf.set_place(novel, shelf.chapters(novel).await.unwrap()[2].id, 0.5).await.unwrap();
    site.pages.insert(0, page(9));
    site.pages.extend([page(4), page(5)]);
    shelf.sync(&site).await;
    let after = shelf.novel(novel).await.unwrap();
    let reading = shelf.read(novel, after.read_chapter_id.unwrap()).await.unwrap();
    assert_eq!((reading.chapter.title.as_str(), after.read_progress, after.new_chapters), ("Name 3", 0.5, 3));
    shelf.set_place(novel, reading.next.unwrap(), 0.0).await.unwrap();
    assert_eq!(shelf.novel(novel).await.unwrap().new_chapters, 1);
}

async fn what_is_no_usable_picture_is_refused(shelf: Shelf) {
    let novel = shelf.add(&Site::new(1)).await;
    let mut vast = picture(ImageFormat::Gif, 1);
    vast[6..10].copy_from_slice(&[0xff; 4]);
    for (bytes, why) in [
        (b"<svg onload='alert(1)'/>".to_vec(), "not a JPEG, PNG, WebP or GIF"),
        (picture(ImageFormat::Png, 1)[..20].to_vec(), "cannot be used"),
        (vast, "limit of 50 megapixels"),
        (vec![0; MAX_IMAGE_BYTES + 1], "limit of 32 MB"),
    ] {
        let refusal = shelf.set_cover(novel, Some(bytes)).await.unwrap_err();
        assert!(matches!(&refusal, Error::Invalid(message) if message.contains(why)), "{refusal}");
    }
}
