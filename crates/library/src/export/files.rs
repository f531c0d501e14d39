//! Names that are safe on every system, and files that appear whole or not at all.

use std::fs::{File, Permissions};
use std::io::{BufReader, Read};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::xxh3_64;

use super::Format;
use crate::{Error, Novel, Result};

/// Leaves room within 255 bytes for an extension, and for what sync tools and browsers add.
const MAX_STEM_BYTES: usize = 200;

/// The name of a file for `title`. It has no folder in it, suits Windows, and is not hidden.
/// A title that must be shortened gets a hash of the whole, so that it stays apart from others.
pub fn file_name(title: &str, extension: &str) -> String {
    let unsafe_character = |character: char| {
        character.is_control()
            || r#"<>:"/\|?*"#.contains(character)
            || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    let spaced = title.replace(unsafe_character, " ").split_whitespace().collect::<Vec<_>>().join(" ");
    let stem = spaced.trim_start_matches(['.', ' ', '-']).trim_end_matches(['.', ' ']);
    let guard = if is_device(stem) { "_" } else { "" };
    match stem.len() {
        0 => format!("novel.{extension}"),
        1..=MAX_STEM_BYTES => format!("{guard}{stem}.{extension}"),
        _ => {
            let start = &stem[..stem.floor_char_boundary(MAX_STEM_BYTES - 17)];
            format!("{guard}{start}~{:016x}.{extension}", xxh3_64(title.as_bytes()))
        }
    }
}

/// The names to try for `title`, in turn: its own, then "Title (2)" and so on.
pub(super) fn numbered_names(title: &str, extension: &str) -> impl Iterator<Item = String> {
    let numbered = (2u64..).map(move |number| format!("{title} ({number})"));
    [title.to_owned()].into_iter().chain(numbered).map(move |title| file_name(&title, extension))
}

/// The first name in `folder` that is free, or that an earlier export of this book has.
pub(super) fn own_file(novel: &Novel, format: Format, folder: &Path) -> PathBuf {
    let mut paths = numbered_names(&novel.title, format.extension()).map(|name| folder.join(name));
    paths.find(|path| may_replace(path, novel, format)).unwrap_or_default()
}

/// Stands for the file at `path` as it is now, made by this release from this revision of its novel.
pub(super) fn stamp(path: &Path, revision: i64) -> Option<String> {
    let (file, release) = (path.metadata().ok()?, env!("CARGO_PKG_VERSION"));
    Some(format!("{release} {revision} {} {} {}.{}", file.ino(), file.len(), file.ctime(), file.ctime_nsec()))
}

/// Whether `path` is free, or holds an earlier export of this book.
pub(super) fn may_replace(path: &Path, novel: &Novel, format: Format) -> bool {
    let mark = if format == Format::Epub { &novel.uid } else { &novel.url };
    let names_it = |text: String| text.split(mark).skip(1).any(|rest| rest.starts_with(['<', '>', '"', '\n']));
    !path.exists() || credits(path, format).is_some_and(names_it)
}

/// The start of the part of an exported file that says which book it is.
fn credits(path: &Path, format: Format) -> Option<String> {
    let (file, mut start) = (BufReader::new(File::open(path).ok()?), Vec::new());
    let read = match format {
        Format::Epub => {
            zip::ZipArchive::new(file).ok()?.by_name("EPUB/package.opf").ok()?.take(1 << 16).read_to_end(&mut start)
        }
        _ => file.take(1 << 16).read_to_end(&mut start),
    };
    read.ok().map(|_| String::from_utf8_lossy(&start).into_owned())
}

/// Windows reserves these names, whatever follows a dot.
fn is_device(stem: &str) -> bool {
    let name = stem.split('.').next().unwrap_or_default().trim_end().to_ascii_uppercase();
    let port = name.strip_prefix("COM").or(name.strip_prefix("LPT"));
    ["CON", "PRN", "AUX", "NUL", "CONIN$", "CONOUT$"].contains(&name.as_str())
        || port.is_some_and(|number| number.parse::<char>().is_ok_and(char::is_numeric))
}

/// Has `write` fill a new file, which takes the place of `path` once it is on the disk.
pub(crate) fn write_atomically<T>(path: &Path, write: impl FnOnce(&mut File) -> Result<T>) -> Result<T> {
    let failed = |error: std::io::Error| Error::file(path, error);
    // A link is followed, not replaced.
    let target = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let old = target.metadata().ok();
    if old.as_ref().is_some_and(|old| !old.is_file()) {
        return Err(Error::file(path, "it is not an ordinary file"));
    }
    let folder = target.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    std::fs::create_dir_all(folder).map_err(failed)?;
    let permissions = old.map_or(Permissions::from_mode(0o666), |old| old.permissions());
    let mut builder = tempfile::Builder::new();
    let mut new =
        builder.prefix(".novelsync-").suffix(".tmp").permissions(permissions).tempfile_in(folder).map_err(failed)?;
    let written = write(new.as_file_mut()).map_err(|error| match error {
        Error::Failed(cause) => Error::file(path, cause),
        other => other,
    })?;
    new.as_file().sync_all().map_err(failed)?;
    new.persist(&target).map_err(|error| failed(error.error))?;
    Ok(written)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_stay_in_their_folder_and_suit_windows() {
        for (title, name) in [
            ("The Salt Road", "The Salt Road.epub"),
            ("../a:b?", "a b.epub"),
            ("CON", "_CON.epub"),
            ("lpt1 .txt", "_lpt1 .txt.epub"),
            ("Conan", "Conan.epub"),
            ("..", "novel.epub"),
            ("--help\n\u{202e}me... ", "help me.epub"),
            ("盐道行：上", "盐道行：上.epub"),
        ] {
            assert_eq!(file_name(title, "epub"), name);
        }
    }

    #[test]
    fn shortened_names_fit_and_never_collide() {
        let [eighth, ninth] = [8, 9].map(|volume| file_name(&format!("{}Vol.{volume}", "灯".repeat(120)), "epub"));
        assert_ne!(eighth, ninth);
        assert!(ninth.len() <= 210 && ninth.starts_with("灯灯") && ninth.ends_with(".epub"));
    }

    #[test]
    fn a_failed_write_leaves_the_old_file_and_nothing_else() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("book.epub");
        std::fs::write(&path, "old").unwrap();
        let failed = write_atomically::<()>(&path, |file| {
            std::io::Write::write_all(file, b"half")?;
            Err(Error::Failed("no space".into()))
        });
        assert!(failed.unwrap_err().to_string().ends_with("book.epub: no space"));
        assert_eq!(std::fs::read_to_string(&path).unwrap(), "old");
        assert_eq!(folder.path().read_dir().unwrap().count(), 1);
    }
}
