CREATE TABLE rooms (room TEXT PRIMARY KEY, last_seq INTEGER NOT NULL, lecture TEXT, paused INTEGER NOT NULL);
CREATE TABLE lectures (
    id TEXT PRIMARY KEY, room TEXT NOT NULL, name TEXT NOT NULL, started TEXT NOT NULL,
    first_seq INTEGER NOT NULL, ended INTEGER NOT NULL, seconds REAL NOT NULL, updated REAL NOT NULL
);
CREATE TABLE finals (
    lecture TEXT NOT NULL, seq INTEGER NOT NULL, event TEXT NOT NULL, PRIMARY KEY (lecture, seq)
);
