"""The steps that make `messages.db`. One that has been released is never edited."""

MIGRATIONS = (
    """
    CREATE TABLE messages (
        id INTEGER PRIMARY KEY,
        identity BLOB NOT NULL UNIQUE,
        size INTEGER NOT NULL,
        label TEXT NOT NULL CHECK (label IN ('ham', 'spam')),
        origin TEXT NOT NULL,
        time REAL NOT NULL,
        correction INTEGER NOT NULL,
        confirmed INTEGER NOT NULL
    );
    CREATE INDEX first_to_go ON messages (label, correction, time);
    CREATE TABLE bodies (id INTEGER PRIMARY KEY REFERENCES messages ON DELETE CASCADE, raw BLOB NOT NULL);
    CREATE TABLE fingerprints (
        id INTEGER PRIMARY KEY REFERENCES messages ON DELETE CASCADE, packed BLOB NOT NULL
    );
    CREATE TABLE totals (label TEXT PRIMARY KEY, messages INTEGER NOT NULL, bytes INTEGER NOT NULL);
    INSERT INTO totals VALUES ('ham', 0, 0), ('spam', 0, 0);
    CREATE TABLE revision (latest INTEGER NOT NULL, forgot INTEGER NOT NULL);
    INSERT INTO revision VALUES (0, 0);
    CREATE TRIGGER added AFTER INSERT ON messages BEGIN
        UPDATE totals SET messages = messages + 1, bytes = bytes + new.size WHERE label = new.label;
        UPDATE revision SET latest = latest + 1;
    END;
    CREATE TRIGGER removed AFTER DELETE ON messages BEGIN
        UPDATE totals SET messages = messages - 1, bytes = bytes - old.size WHERE label = old.label;
        UPDATE revision SET latest = latest + 1;
    END;
    CREATE TRIGGER changed AFTER UPDATE ON messages WHEN old.label != new.label OR old.size != new.size BEGIN
        UPDATE totals SET messages = messages - 1, bytes = bytes - old.size WHERE label = old.label;
        UPDATE totals SET messages = messages + 1, bytes = bytes + new.size WHERE label = new.label;
        UPDATE revision SET latest = latest + 1;
    END;
    CREATE TABLE files (
        id INTEGER PRIMARY KEY,
        root BLOB NOT NULL,
        path BLOB NOT NULL,
        label TEXT NOT NULL,
        stamp TEXT NOT NULL DEFAULT '',
        last BLOB,
        UNIQUE (root, label, path)
    );
    CREATE TABLE sightings (
        file INTEGER REFERENCES files ON DELETE CASCADE, identity BLOB, PRIMARY KEY (file, identity)
    ) WITHOUT ROWID;
    CREATE INDEX sightings_of ON sightings (identity)
    """,
    # Each label becomes a lesson. A message's label is now derived, and null while no lesson gives it one.
    """
    CREATE TABLE lessons (
        number INTEGER PRIMARY KEY AUTOINCREMENT,
        identity BLOB NOT NULL,
        label TEXT CHECK (label IN ('ham', 'spam')),
        teacher TEXT NOT NULL,
        channel TEXT NOT NULL,
        time REAL NOT NULL,
        manner TEXT NOT NULL,
        undoes INTEGER,
        is_personal INTEGER NOT NULL,
        said REAL,
        via TEXT NOT NULL
    );
    CREATE INDEX lessons_on ON lessons (identity);
    INSERT INTO lessons SELECT NULL, identity, label, '', origin, time,
        CASE WHEN confirmed THEN 'confirmation' WHEN correction THEN 'correction' ELSE 'bulk' END,
        NULL, 0, NULL, ''
        FROM messages ORDER BY time, id;
    CREATE TABLE derived (
        id INTEGER PRIMARY KEY,
        identity BLOB NOT NULL UNIQUE,
        size INTEGER NOT NULL,
        label TEXT CHECK (label IN ('ham', 'spam')),
        correction INTEGER NOT NULL,
        lesson INTEGER NOT NULL
    );
    INSERT INTO derived SELECT id, identity, size, messages.label, correction, number
        FROM messages JOIN lessons USING (identity);
    DROP TABLE messages;
    ALTER TABLE derived RENAME TO messages;
    CREATE INDEX first_to_go ON messages (label, correction, lesson);
    CREATE TRIGGER added AFTER INSERT ON messages WHEN new.label IS NOT NULL BEGIN
        UPDATE totals SET messages = messages + 1, bytes = bytes + new.size WHERE label = new.label;
        UPDATE revision SET latest = latest + 1;
    END;
    CREATE TRIGGER removed AFTER DELETE ON messages WHEN old.label IS NOT NULL BEGIN
        UPDATE totals SET messages = messages - 1, bytes = bytes - old.size WHERE label = old.label;
        UPDATE revision SET latest = latest + 1;
    END;
    CREATE TRIGGER changed AFTER UPDATE ON messages
    WHEN old.label IS NOT new.label OR old.size != new.size BEGIN
        UPDATE totals SET messages = messages - 1, bytes = bytes - old.size WHERE label = old.label;
        UPDATE totals SET messages = messages + 1, bytes = bytes + new.size WHERE label = new.label;
        UPDATE revision SET latest = latest + 1;
    END;
    ALTER TABLE revision ADD COLUMN fingerprint_format INTEGER NOT NULL DEFAULT 1;
    CREATE TABLE roots (
        root BLOB, label TEXT, looked_after INTEGER NOT NULL, unwatched REAL, PRIMARY KEY (root, label)
    );
    INSERT INTO roots SELECT DISTINCT root, label, 0, NULL FROM files;
    CREATE INDEX files_stamped ON files (stamp);
    CREATE TABLE bookmarks (
        file INTEGER PRIMARY KEY REFERENCES files ON DELETE CASCADE,
        stamp TEXT, size INTEGER, second INTEGER, last INTEGER, checksum INTEGER, end_checksum INTEGER
    );
    CREATE TABLE erased (mark BLOB PRIMARY KEY, time REAL NOT NULL) WITHOUT ROWID;
    CREATE TABLE unexamined (id INTEGER PRIMARY KEY REFERENCES messages ON DELETE CASCADE);
    INSERT INTO unexamined SELECT id FROM messages;
    CREATE TABLE wrappers (id INTEGER REFERENCES messages ON DELETE CASCADE, raw BLOB, replaced INTEGER);
    CREATE INDEX wrappers_of ON wrappers (id);
    CREATE TABLE opinions (
        lesson INTEGER PRIMARY KEY,
        id INTEGER NOT NULL REFERENCES messages ON DELETE CASCADE,
        teacher TEXT NOT NULL,
        topic INTEGER NOT NULL,
        site_lesson INTEGER,
        matters INTEGER NOT NULL,
        is_new INTEGER NOT NULL,
        authorship BLOB NOT NULL
    );
    CREATE TABLE opinion_fingerprints (
        lesson INTEGER PRIMARY KEY REFERENCES opinions ON DELETE CASCADE, fingerprint BLOB NOT NULL
    );
    CREATE INDEX opinions_on ON opinions (id);
    CREATE INDEX opinions_by ON opinions (teacher);
    CREATE INDEX opinions_about ON opinions (topic);
    CREATE INDEX opinions_that_matter ON opinions (topic) WHERE matters;
    CREATE INDEX new_opinions ON opinions (lesson) WHERE is_new;
    CREATE INDEX lessons_via ON lessons (via) WHERE via != '';
    CREATE TABLE ignored (teacher TEXT PRIMARY KEY);
    CREATE TABLE changed_teachers (teacher TEXT PRIMARY KEY);
    CREATE TRIGGER opinion_added AFTER INSERT ON opinions BEGIN
        INSERT OR IGNORE INTO changed_teachers VALUES (new.teacher);
        UPDATE revision SET latest = latest + 1;
    END;
    CREATE TRIGGER opinion_changed AFTER UPDATE ON opinions BEGIN
        INSERT OR IGNORE INTO changed_teachers VALUES (new.teacher);
        UPDATE revision SET latest = latest + 1;
    END;
    CREATE TRIGGER opinion_removed AFTER DELETE ON opinions BEGIN
        INSERT OR IGNORE INTO changed_teachers VALUES (old.teacher);
        UPDATE revision SET latest = latest + 1;
    END;
    CREATE TABLE list_entries (
        owner TEXT, kind TEXT NOT NULL, sender TEXT, needs_proof INTEGER NOT NULL, PRIMARY KEY (owner, sender)
    );
    CREATE TABLE correspondence (
        about INTEGER, addressee INTEGER, user INTEGER, author INTEGER, time INTEGER, expires REAL,
        PRIMARY KEY (about, addressee, user, author)
    ) WITHOUT ROWID;
    CREATE TABLE senders (
        id INTEGER PRIMARY KEY REFERENCES messages ON DELETE CASCADE,
        sender INTEGER,
        is_verified INTEGER NOT NULL,
        verifiers INTEGER NOT NULL
    );
    CREATE TABLE limits (key TEXT PRIMARY KEY, in_force REAL, wanted REAL, since REAL);
    INSERT INTO limits SELECT column1, 9e999, 9e999, 0 FROM (
        VALUES ('store.max_messages'), ('store.max_megabytes'), ('store.near_copies'), ('retrain.keep_models')
    ) WHERE EXISTS (SELECT 1 FROM messages)
    """,
)
