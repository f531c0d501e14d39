//! Reads book info, chapter lists and chapter text from the bytes of a page.
