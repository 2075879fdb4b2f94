-- The only thing that may take a stored final's place is a later revision of it. The trigger runs before
-- any conflict clause, so this holds for REPLACE too, and writing the same final twice is harmless.
CREATE TRIGGER keep_finals BEFORE INSERT ON finals WHEN EXISTS (
    SELECT 1 FROM finals WHERE lecture = NEW.lecture AND seq = NEW.seq AND NOT (
        json_extract(NEW.event, '$.revision') > json_extract(event, '$.revision')
        AND json_extract(NEW.event, '$.start') = json_extract(event, '$.start')
    )
) BEGIN SELECT RAISE(IGNORE); END;

-- Lectures are listed with a count of their captions, which must not have to parse every one.
CREATE INDEX withdrawn ON finals (lecture) WHERE json_extract(event, '$.text') = '';

-- From here on a room keeps its state in a file of its own, and its row is only a copy.
ALTER TABLE rooms ADD COLUMN is_copy INTEGER NOT NULL DEFAULT 0;
