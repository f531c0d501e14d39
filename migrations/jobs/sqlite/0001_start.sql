-- What a sync found out. Its progress and its end are in its workflow, which has the same id.
CREATE TABLE sync_findings (
    task BLOB PRIMARY KEY,
    findings TEXT NOT NULL,
    updated_at BIGINT NOT NULL
);
CREATE INDEX sync_findings_by_age ON sync_findings (updated_at);
