-- Browsers that are signed in. The same text serves Postgres and SQLite.
CREATE TABLE sessions (
    -- The cookie's value, signed with the API token. So the table gives no cookie away, and a new token ends them all.
    signature TEXT PRIMARY KEY,
    expires_at BIGINT NOT NULL
);
