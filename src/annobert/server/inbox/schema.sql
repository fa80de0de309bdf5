-- Version 1 of an inbox. Times are seconds since 1970, and a week is its Monday's date in UTC.

CREATE TABLE IF NOT EXISTS moderators (
    name TEXT PRIMARY KEY COLLATE NOCASE,
    is_lead INTEGER NOT NULL,
    key_hash BLOB UNIQUE,  -- Null once it is revoked.
    turns INTEGER NOT NULL DEFAULT 0,  -- How many posts of the main queue they have been given.
    holding INTEGER,  -- The post that is on their screen.
    held_until REAL NOT NULL DEFAULT 0
);

CREATE TABLE IF NOT EXISTS posts (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    time REAL NOT NULL,
    week TEXT NOT NULL,
    kind TEXT NOT NULL,  -- flagged, unflagged, distress, unread, or sent with its decision.
    chance REAL NOT NULL DEFAULT 1,  -- Of being kept.
    copies INTEGER NOT NULL DEFAULT 1,
    fingerprint BLOB UNIQUE,
    scores TEXT NOT NULL DEFAULT '[]',  -- JSON, with the main question first.
    caution TEXT,
    priority REAL NOT NULL DEFAULT 0,
    draw REAL,  -- Its place in the random order.
    is_reached INTEGER NOT NULL DEFAULT 0,  -- Whether the random order has come to it.
    opinions INTEGER NOT NULL DEFAULT 1,  -- How many moderators are to decide on it.
    queue TEXT,  -- main, second, care, unread or disputed. Null once it is settled.
    first_by TEXT NOT NULL DEFAULT '',  -- Who has decided, while it waits for a second opinion.
    outcome TEXT,  -- keep, remove or support.
    is_past_keeping INTEGER NOT NULL DEFAULT 0  -- It has outlived expiry, since it has votes.
);
CREATE INDEX IF NOT EXISTS worst_first ON posts (queue, first_by, priority DESC)
    WHERE queue IS NOT NULL;
CREATE INDEX IF NOT EXISTS at_random ON posts (queue, draw)
    WHERE queue IS NOT NULL AND draw IS NOT NULL;
CREATE INDEX IF NOT EXISTS unreached ON posts (draw) WHERE is_reached = 0 AND draw IS NOT NULL;
CREATE INDEX IF NOT EXISTS oldest_first ON posts (time) WHERE is_past_keeping = 0;

-- All that says who wrote what. Rows are only appended, or blanked where they lie. Deleting one
-- would make SQLite move its neighbours, and leave copies of them that no later erasure reaches.
CREATE TABLE IF NOT EXISTS texts (
    post INTEGER PRIMARY KEY,
    text TEXT,
    context TEXT,
    is_context_read INTEGER,
    id TEXT,
    link TEXT
);

CREATE TABLE IF NOT EXISTS decisions (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,  -- The sender chooses it, so that a repeated request is stored once.
    post INTEGER NOT NULL REFERENCES posts ON DELETE CASCADE,
    moderator TEXT NOT NULL,
    action TEXT NOT NULL,  -- keep, remove, skip, refer, support, release or correct.
    is_ruling INTEGER NOT NULL,
    is_undone INTEGER NOT NULL DEFAULT 0,
    time REAL NOT NULL
);
CREATE INDEX IF NOT EXISTS by_post ON decisions (post);
CREATE INDEX IF NOT EXISTS skips ON decisions (moderator, time)
    WHERE action = 'skip' AND is_undone = 0;

CREATE TABLE IF NOT EXISTS answers (
    decision INTEGER NOT NULL REFERENCES decisions ON DELETE CASCADE,
    question TEXT NOT NULL,  -- Empty for the decision to keep or remove.
    label TEXT NOT NULL,
    is_positive INTEGER,
    overrules INTEGER NOT NULL,  -- Whether the model said otherwise.
    PRIMARY KEY (decision, question)
) WITHOUT ROWID;

-- Each change of a post's outcome, for bots to fetch.
CREATE TABLE IF NOT EXISTS outcomes (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    post INTEGER NOT NULL REFERENCES posts ON DELETE CASCADE,
    outcome TEXT,
    reasons TEXT NOT NULL,
    time REAL NOT NULL
);
CREATE INDEX IF NOT EXISTS outcomes_by_post ON outcomes (post);

-- How many posts were scored, whether or not they were kept.
CREATE TABLE IF NOT EXISTS traffic (
    week TEXT NOT NULL,
    kind TEXT NOT NULL,  -- As for posts, or unstored for those that asked not to be stored.
    posts INTEGER NOT NULL,
    PRIMARY KEY (week, kind)
);

-- A worker may still have a post in memory when it is erased, and must not write it afterwards.
CREATE TABLE IF NOT EXISTS erasures (id_hash BLOB PRIMARY KEY, time REAL NOT NULL);

-- The queues' lengths are kept up to date, so that showing them never counts rows.
CREATE TABLE IF NOT EXISTS waiting (
    queue TEXT NOT NULL,
    first_by TEXT NOT NULL,
    posts INTEGER NOT NULL,
    PRIMARY KEY (queue, first_by)
);
CREATE TRIGGER IF NOT EXISTS joined AFTER INSERT ON posts WHEN new.queue IS NOT NULL BEGIN
    INSERT INTO waiting VALUES (new.queue, new.first_by, 1)
        ON CONFLICT (queue, first_by) DO UPDATE SET posts = posts + 1;
END;
CREATE TRIGGER IF NOT EXISTS moved AFTER UPDATE OF queue, first_by ON posts BEGIN
    UPDATE waiting SET posts = posts - 1 WHERE queue = old.queue AND first_by = old.first_by;
    INSERT INTO waiting SELECT new.queue, new.first_by, 1 WHERE new.queue IS NOT NULL
        ON CONFLICT (queue, first_by) DO UPDATE SET posts = posts + 1;
END;
CREATE TRIGGER IF NOT EXISTS expired AFTER DELETE ON posts BEGIN
    UPDATE waiting SET posts = posts - 1 WHERE queue = old.queue AND first_by = old.first_by;
END;

CREATE VIEW IF NOT EXISTS votes AS
SELECT
    decision,
    text,
    CASE WHEN is_context_read THEN context ELSE '' END AS context,
    moderator,
    question,
    label,
    CASE WHEN is_ruling THEN label ELSE '' END AS gold,
    CASE is_positive WHEN 1 THEN 'true' WHEN 0 THEN 'false' ELSE '' END AS is_positive,
    CASE WHEN overrules THEN 'true' ELSE 'false' END AS overrules,
    strftime('%Y-%m-%dT%H:%M:%f+00:00', time, 'unixepoch') AS time
FROM answers JOIN decisions ON number = decision JOIN texts USING (post)
WHERE NOT is_undone AND text IS NOT NULL;
