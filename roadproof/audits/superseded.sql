-- Rows that appear again, unchanged, in a later file or line. Rows that share an id but differ
-- all stay, as they do in training.
-- Hashes find the candidates first, since they group far faster than text ids.
SELECT record_id, source_file, source_line
FROM (
    SELECT record_id, source_file, source_line,
        hash(*COLUMNS(* EXCLUDE (source_file, source_line))) AS content
    FROM {table}
    WHERE hash(record_id) IN (SELECT hash(record_id) FROM {table} GROUP BY 1 HAVING count(*) > 1)
)
QUALIFY rank() OVER (PARTITION BY record_id, content ORDER BY source_file DESC, source_line DESC) > 1
