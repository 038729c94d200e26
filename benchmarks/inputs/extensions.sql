-- The parts of SQLite that shop.sql leaves alone, on a table note (body, x, y).
PRAGMA temp_store = MEMORY;

CREATE VIRTUAL TABLE search USING fts5 (body);
INSERT INTO search SELECT body FROM note;
SELECT sum((SELECT count(*) FROM search ('"' || substr(note.body, 1, 4) || '"*')))
  FROM note WHERE rowid % 12 = 0;
SELECT snippet(search, 0, '[', ']', '...', 6) FROM search WHERE search MATCH 'ka* AND lo*'
  ORDER BY rank, rowid LIMIT 10;

CREATE TABLE document AS SELECT json_object(
    'at', json_array(x, y), 'words', json('["' || replace(body, ' ', '","') || '"]')
  ) AS text FROM note;
SELECT type, count(*), sum(length(atom)) FROM document, json_tree(text) GROUP BY type;
SELECT sum(length(json_set(text, '$.first', text ->> '$.words[0]'))) FROM document;

CREATE VIRTUAL TABLE place USING rtree (id, west, east, south, north);
INSERT INTO place SELECT rowid, x, x + 20, y, y + 20 FROM note;
SELECT count(*) FROM note, place
  WHERE west < x + 30 AND east > x AND south < y + 30 AND north > y;

WITH RECURSIVE walk (step, level) AS (
  SELECT 0, (SELECT sum(x) FROM note)
  UNION ALL SELECT step + 1, (level * 75 + 74) % 65537 FROM walk WHERE step < 25000
)
SELECT month, max(recent), sum(place) FROM (
  SELECT strftime('%Y-%m', '2020-01-01', printf('+%d hours', step)) AS month,
    sum(level) OVER (ORDER BY step ROWS 20 PRECEDING) AS recent,
    rank() OVER (PARTITION BY step % 12 ORDER BY level) AS place
  FROM walk
) GROUP BY month;
