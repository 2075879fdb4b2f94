-- These are new tables rather than new columns, so that an older database can be read beside empty ones.

-- `timing` fits the subtitles to a recording. `stamp` is new at every change, and tells a relay to copy again.
CREATE TABLE details (
    lecture TEXT PRIMARY KEY, course TEXT, held INTEGER NOT NULL DEFAULT 0,
    timing TEXT NOT NULL DEFAULT '{}', stamp TEXT NOT NULL DEFAULT ''
);
CREATE INDEX by_course ON details (course);

CREATE TABLE pauses (lecture TEXT NOT NULL, start REAL NOT NULL, end REAL NOT NULL, PRIMARY KEY (lecture, end));

-- The text of each finished lecture of a course. A full-text index would keep words after their deletion.
CREATE TABLE search_texts (lecture TEXT PRIMARY KEY, text BLOB NOT NULL, offsets BLOB NOT NULL);
