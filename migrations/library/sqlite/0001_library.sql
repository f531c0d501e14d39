-- Times are milliseconds since 1970. Keep this file in step with its Postgres twin.

CREATE TABLE novels (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    -- The identifier of its EPUB, which outlives a move of the site.
    uid TEXT NOT NULL,
    url TEXT NOT NULL,
    host TEXT GENERATED ALWAYS AS (substr(url, instr(url, '://') + 3, instr(substr(url, instr(url, '://') + 3), '/') - 1)) STORED,
    title TEXT NOT NULL,
    author TEXT,
    cover_url TEXT,
    language TEXT NOT NULL,
    finished BOOLEAN NOT NULL,
    -- The reader's choices. Where they are null, the site's word or the default holds.
    own_title TEXT,
    own_author TEXT,
    own_follow BOOLEAN,
    -- Titles and authors, folded for search and led by the one that is shown.
    names TEXT NOT NULL DEFAULT '',
    -- Counts, so that a list of novels reads no chapter.
    cover_type TEXT,
    chapters BIGINT NOT NULL DEFAULT 0,
    gaps BIGINT NOT NULL DEFAULT 0,
    new_chapters BIGINT NOT NULL DEFAULT 0,
    attention TEXT,
    -- Whether it needs attention because its site serves it no longer, rather than for the odd missing chapter.
    unreadable BOOLEAN NOT NULL DEFAULT false,
    read_chapter_id BIGINT,
    read_progress DOUBLE PRECISION NOT NULL DEFAULT 0,
    added_at BIGINT NOT NULL,
    -- When a chapter last arrived, and the usual time between arrivals.
    updated_at BIGINT NOT NULL,
    cadence BIGINT,
    synced_at BIGINT,
    checked_at BIGINT,
    full_pass_at BIGINT,
    next_check_at BIGINT,
    -- Counts applied lists, so that one that was overtaken stops writing.
    list_epoch BIGINT NOT NULL DEFAULT 0,
    -- Counts changes that show in an export.
    revision BIGINT NOT NULL DEFAULT 0,
    exported_revision BIGINT,
    exported_name TEXT,
    -- Recognises the EPUB that `novelsync sync` last wrote.
    kept_file TEXT,
    furniture TEXT,
    synopsis TEXT
);
CREATE INDEX novels_by_check ON novels (next_check_at) WHERE next_check_at IS NOT NULL;
CREATE INDEX novels_by_update ON novels (updated_at, id);
CREATE INDEX novels_by_host ON novels (host) WHERE next_check_at IS NOT NULL AND synced_at IS NOT NULL;
CREATE INDEX novels_unreadable ON novels (host) WHERE unreadable;
CREATE INDEX novels_by_export ON novels (lower(exported_name)) WHERE exported_name IS NOT NULL;

-- Every address under which a novel has been seen.
CREATE TABLE novel_keys (
    key TEXT PRIMARY KEY,
    novel_id BIGINT NOT NULL REFERENCES novels ON DELETE CASCADE
);
CREATE INDEX novel_keys_by_novel ON novel_keys (novel_id);

-- crates/library/src/sync/row.rs describes the columns.
CREATE TABLE chapters (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    novel_id BIGINT NOT NULL REFERENCES novels ON DELETE CASCADE,
    serial BIGINT NOT NULL,
    position BIGINT NOT NULL,
    key TEXT NOT NULL,
    url TEXT NOT NULL,
    title TEXT NOT NULL,
    listed_title TEXT NOT NULL,
    volume TEXT,
    stamp TEXT,
    locked BOOLEAN NOT NULL,
    removed BOOLEAN NOT NULL,
    hidden BOOLEAN NOT NULL,
    is_new BOOLEAN NOT NULL,
    text_id BIGINT,
    served_id BIGINT,
    gap TEXT,
    note TEXT,
    due BOOLEAN NOT NULL,
    tried BOOLEAN NOT NULL,
    fresh BOOLEAN NOT NULL,
    changed BOOLEAN NOT NULL,
    guessed BOOLEAN NOT NULL,
    fetched_at BIGINT,
    UNIQUE (novel_id, serial)
);
CREATE INDEX chapters_by_key ON chapters (novel_id, key);
CREATE INDEX chapters_by_position ON chapters (novel_id, position);

-- Every version of every chapter. `body` is a document as JSON.
CREATE TABLE texts (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    chapter_id BIGINT NOT NULL REFERENCES chapters ON DELETE CASCADE,
    digest BIGINT NOT NULL,
    print BIGINT NOT NULL,
    characters BIGINT NOT NULL,
    stored_at BIGINT NOT NULL,
    sketch BLOB NOT NULL,
    body BLOB NOT NULL,
    UNIQUE (chapter_id, digest)
);

CREATE TABLE images (
    novel_id BIGINT NOT NULL REFERENCES novels ON DELETE CASCADE,
    url TEXT NOT NULL,
    media_type TEXT NOT NULL,
    bytes BLOB NOT NULL,
    PRIMARY KEY (novel_id, url)
);

CREATE TABLE list_pages (
    novel_id BIGINT NOT NULL REFERENCES novels ON DELETE CASCADE,
    number BIGINT NOT NULL,
    fetched_at BIGINT NOT NULL,
    content TEXT NOT NULL,
    PRIMARY KEY (novel_id, number)
);

CREATE TABLE events (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    novel_id BIGINT NOT NULL REFERENCES novels ON DELETE CASCADE,
    kind TEXT NOT NULL,
    message TEXT NOT NULL,
    at BIGINT NOT NULL,
    announced BOOLEAN NOT NULL DEFAULT FALSE
);
CREATE INDEX events_by_novel ON events (novel_id);
CREATE INDEX events_to_announce ON events (id) WHERE NOT announced;

-- crates/library/src/search/index.rs describes these three.
CREATE TABLE search_signatures (
    text_id INTEGER PRIMARY KEY REFERENCES texts ON DELETE CASCADE,
    bits BLOB NOT NULL
);
CREATE TABLE search_segments (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    text_ids BLOB NOT NULL
);
CREATE TABLE search_slices (
    part BIGINT NOT NULL,
    segment_id BIGINT NOT NULL,
    bits BLOB NOT NULL,
    PRIMARY KEY (part, segment_id)
);
