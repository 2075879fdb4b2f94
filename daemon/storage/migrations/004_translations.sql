-- A row covers the finals from `first_seq` to `seq`. Without text, it only keeps its place and its revision.
CREATE TABLE translations (
    lecture TEXT NOT NULL, seq INTEGER NOT NULL, language TEXT NOT NULL,
    text TEXT NOT NULL, revision INTEGER NOT NULL, first_seq INTEGER NOT NULL,
    PRIMARY KEY (lecture, seq, language)
);

-- Words that are corrected or withdrawn must not live on in another language, whoever changes them.
CREATE TRIGGER withdraw_translations BEFORE INSERT ON finals WHEN EXISTS (
    SELECT 1 FROM finals WHERE lecture = NEW.lecture AND seq = NEW.seq
        AND json_extract(NEW.event, '$.revision') > json_extract(event, '$.revision')
        AND json_extract(NEW.event, '$.start') = json_extract(event, '$.start')
        AND json_extract(NEW.event, '$.text') != json_extract(event, '$.text')
) BEGIN
    UPDATE translations SET text = '', revision = revision + 1
    WHERE lecture = NEW.lecture AND seq >= NEW.seq AND first_seq <= NEW.seq AND text != '';
END;
