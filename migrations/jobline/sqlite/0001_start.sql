-- Instants are milliseconds since 1970. Job ids are 16 bytes and sort by time.

-- The record: workflows, their steps, and tracked jobs, which are steps of no workflow.
-- A workflow's id is also that of its root step, which keeps its totals.
CREATE TABLE jobline_workflows (
    id BLOB PRIMARY KEY,
    name TEXT NOT NULL,
    metadata TEXT NOT NULL,
    finished_at BIGINT
);
CREATE INDEX jobline_workflows_by_name ON jobline_workflows (name, id);
CREATE INDEX jobline_workflows_by_end ON jobline_workflows (finished_at);

CREATE TABLE jobline_steps (
    id BLOB PRIMARY KEY,
    version BIGINT NOT NULL DEFAULT 0,
    state BIGINT NOT NULL,
    delivery BIGINT NOT NULL,
    turn BIGINT NOT NULL,
    attempts BIGINT NOT NULL,
    due BIGINT NOT NULL,
    stopped BOOLEAN NOT NULL,
    links TEXT NOT NULL,
    tally TEXT NOT NULL,
    name TEXT,
    parents TEXT,
    kind TEXT,
    queue TEXT,
    connection TEXT,
    result TEXT,
    error TEXT,
    body BLOB
);

-- `lost_by` names the connection whose loss of data the row makes up for, or a clear. A clear under way has no steps.
CREATE TABLE jobline_outbox (id BLOB PRIMARY KEY, due BIGINT NOT NULL, lost_by TEXT, steps BLOB NOT NULL);

CREATE TABLE jobline_keys (key TEXT PRIMARY KEY, holder BLOB NOT NULL);
CREATE INDEX jobline_keys_by_holder ON jobline_keys (holder);

CREATE TABLE jobline_slots (
    workflow BLOB NOT NULL,
    key TEXT NOT NULL,
    most BIGINT NOT NULL,
    held BOOLEAN NOT NULL,
    PRIMARY KEY (workflow, key)
);

CREATE TABLE jobline_failed (
    id BLOB PRIMARY KEY,
    attempts BIGINT NOT NULL,
    failed_at BIGINT NOT NULL,
    queue TEXT NOT NULL,
    kind TEXT NOT NULL,
    error TEXT NOT NULL,
    preview TEXT NOT NULL,
    body BLOB NOT NULL
);
CREATE INDEX jobline_failed_by_time ON jobline_failed (failed_at, id);
CREATE INDEX jobline_failed_by_queue ON jobline_failed (queue, failed_at, id);

CREATE TABLE jobline_stats (
    minute BIGINT NOT NULL,
    queue TEXT NOT NULL,
    kind TEXT NOT NULL,
    done BIGINT NOT NULL,
    retried BIGINT NOT NULL,
    failed BIGINT NOT NULL,
    wait_ms BIGINT NOT NULL,
    run_us BIGINT NOT NULL,
    PRIMARY KEY (minute, queue, kind)
);

CREATE TABLE jobline_marks (name TEXT PRIMARY KEY, value TEXT NOT NULL);

-- Every tick up to `handled` has been fired or skipped.
CREATE TABLE jobline_schedules (name TEXT PRIMARY KEY, handled BIGINT NOT NULL, last_run BIGINT, last_job BLOB);

-- Troubles that have not ended. Each is told of once, when it has lasted until `due`.
CREATE TABLE jobline_incidents (key TEXT PRIMARY KEY, due BIGINT NOT NULL, seen_at BIGINT NOT NULL, told BOOLEAN NOT NULL);

-- The database broker.
CREATE TABLE jobline_jobs (
    ticket BLOB PRIMARY KEY,
    due BIGINT NOT NULL,
    worker TEXT,
    queue TEXT NOT NULL,
    lane TEXT NOT NULL,
    body BLOB NOT NULL
);
CREATE INDEX jobline_jobs_waiting ON jobline_jobs (queue, lane, due, ticket) WHERE worker IS NULL;
CREATE INDEX jobline_jobs_held ON jobline_jobs (worker) WHERE worker IS NOT NULL;

CREATE TABLE jobline_queues (name TEXT PRIMARY KEY, paused BOOLEAN NOT NULL);

CREATE TABLE jobline_lanes (
    queue TEXT NOT NULL,
    lane TEXT NOT NULL,
    due BIGINT NOT NULL,
    served BIGINT NOT NULL,
    full_key TEXT,
    PRIMARY KEY (queue, lane)
);
CREATE INDEX jobline_lanes_by_due ON jobline_lanes (queue, due, served);
CREATE INDEX jobline_lanes_by_key ON jobline_lanes (full_key) WHERE full_key IS NOT NULL;

CREATE TABLE jobline_limits (key TEXT PRIMARY KEY, usage TEXT NOT NULL, ends BIGINT NOT NULL);

CREATE TABLE jobline_workers (id TEXT PRIMARY KEY, about TEXT NOT NULL, deadline BIGINT NOT NULL, last_call BIGINT NOT NULL);

CREATE TABLE jobline_senders (id TEXT PRIMARY KEY, last_call BIGINT NOT NULL, seen_at BIGINT NOT NULL);
