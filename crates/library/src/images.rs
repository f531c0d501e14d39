//! Covers and illustrations, kept in formats that every reader shows.

use std::collections::HashSet;
use std::io::Cursor;

use image::{ImageFormat, ImageReader, Limits};
use jobline_sql::{Rows, query};

use crate::library::{MAX_KEY_BYTES, recount_and_commit};
use crate::{Error, Library, NovelId, Result};

/// The largest picture that is stored.
pub const MAX_IMAGE_BYTES: usize = 32 << 20;
const MAX_PIXELS: u64 = 50_000_000;
/// Stands where the URL of a cover that the reader chose would.
pub(crate) const OWN_COVER: &str = "cover";

/// A stored picture.
#[derive(Clone, Debug, PartialEq, Eq, sqlx::FromRow)]
pub struct Picture {
    /// `image/jpeg` or `image/png`.
    pub media_type: String,
    /// The file.
    pub bytes: Vec<u8>,
}

impl Picture {
    /// Keeps a JPEG or PNG as it is, and converts a WebP or GIF.
    pub(crate) fn new(bytes: Vec<u8>) -> Result<Self> {
        let refuse = |why: &dyn std::fmt::Display| Error::Invalid(format!("the picture cannot be used: {why}"));
        if bytes.len() > MAX_IMAGE_BYTES {
            return Err(refuse(&format!("it is over the limit of {} MB", MAX_IMAGE_BYTES >> 20)));
        }
        let format = image::guess_format(&bytes).ok().filter(ImageFormat::reading_enabled);
        let format = format.ok_or_else(|| refuse(&"it is not a JPEG, PNG, WebP or GIF file"))?;
        let reader = || ImageReader::with_format(Cursor::new(&bytes), format);
        let (width, height) = reader().into_dimensions().map_err(|error| refuse(&error))?;
        if u64::from(width) * u64::from(height) > MAX_PIXELS {
            return Err(refuse(&format!("it is over the limit of {} megapixels", MAX_PIXELS / 1_000_000)));
        }
        if matches!(format, ImageFormat::Jpeg | ImageFormat::Png) {
            return Ok(Self { media_type: format.to_mime_type().into(), bytes });
        }
        let (mut reader, mut limits) = (reader(), Limits::default());
        limits.max_alloc = Some(MAX_PIXELS * 8);
        reader.limits(limits);
        let pixels = reader.decode().map_err(|error| refuse(&error))?;
        let format = if pixels.color().has_alpha() { ImageFormat::Png } else { ImageFormat::Jpeg };
        let mut converted = Cursor::new(Vec::new());
        pixels.write_to(&mut converted, format).map_err(|error| refuse(&error))?;
        // The result may be far larger than what was given.
        Self::new(converted.into_inner())
    }
}

impl Library {
    /// Those of these pictures that the novel lacks, once each.
    pub async fn missing_images(&self, novel: NovelId, mut urls: Vec<String>) -> Result<Vec<String>> {
        let stored = query("SELECT i.url FROM $rows JOIN images i ON i.url = r.url AND i.novel_id = $1");
        let stored: Vec<String> = stored.bind(novel).rows(Rows::new().column("url", &urls)).column(&self.db).await?;
        let mut known: HashSet<_> = stored.into_iter().collect();
        urls.retain(|url| known.insert(url.clone()));
        Ok(urls)
    }

    /// Stores an illustration or the site's cover. What is not a usable picture gives [`Error::Invalid`].
    pub async fn store_image(&self, novel: NovelId, url: &str, bytes: Vec<u8>) -> Result<()> {
        if url.len() > MAX_KEY_BYTES {
            return Err(Error::Invalid(format!("a picture's URL may have at most {MAX_KEY_BYTES} bytes")));
        }
        let picture = tokio::task::spawn_blocking(|| Picture::new(bytes)).await??;
        let mut tx = self.lock(novel).await?;
        insert(&mut tx, novel, url, picture).await?;
        let note = query(
            "UPDATE novels SET revision = revision + 1 WHERE id = $1 RETURNING $2 IN ($3, COALESCE(cover_url, ''))",
        );
        match note.bind(novel).bind(url).bind(OWN_COVER).one(&mut tx).await? {
            (true,) => recount_and_commit(tx, novel, true).await,
            (false,) => Ok(tx.commit().await?),
        }
    }

    /// Gives a novel the reader's own cover, or with `None` the site's again.
    pub async fn set_cover(&self, novel: NovelId, bytes: Option<Vec<u8>>) -> Result<()> {
        if let Some(bytes) = bytes {
            return self.store_image(novel, OWN_COVER, bytes).await;
        }
        let mut tx = self.lock(novel).await?;
        query("DELETE FROM images WHERE novel_id = $1 AND url = $2").bind(novel).bind(OWN_COVER).run(&mut tx).await?;
        recount_and_commit(tx, novel, true).await
    }

    /// The picture that came from `url`.
    pub async fn image(&self, novel: NovelId, url: &str) -> Result<Option<Picture>> {
        let image = query("SELECT media_type, bytes FROM images WHERE novel_id = $1 AND url = $2");
        Ok(image.bind(novel).bind(url.replace('\0', "")).optional(&self.db).await?)
    }

    /// The reader's cover, or else the site's.
    pub async fn cover(&self, novel: NovelId) -> Result<Option<Picture>> {
        let cover = query(
            "SELECT media_type, bytes FROM novels n JOIN images i ON i.novel_id = n.id AND i.url IN ($2, n.cover_url)
             WHERE n.id = $1 ORDER BY i.url = $2 DESC LIMIT 1",
        );
        Ok(cover.bind(novel).bind(OWN_COVER).optional(&self.db).await?)
    }

    /// The URL and media type of each of a novel's pictures.
    pub(crate) async fn image_types(&self, novel: NovelId) -> Result<Vec<(String, String)>> {
        let types = query("SELECT url, media_type FROM images WHERE novel_id = $1 ORDER BY url");
        Ok(types.bind(novel).all(&self.db).await?)
    }
}

pub(crate) async fn insert(tx: &mut jobline_sql::Tx, novel: NovelId, url: &str, picture: Picture) -> Result<()> {
    let insert = query(
        "INSERT INTO images (novel_id, url, media_type, bytes) VALUES ($1, $2, $3, $4)
         ON CONFLICT (novel_id, url) DO UPDATE SET media_type = excluded.media_type, bytes = excluded.bytes",
    );
    insert.bind(novel).bind(url).bind(picture.media_type).bind(picture.bytes).run(tx).await?;
    Ok(())
}
