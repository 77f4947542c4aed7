-- Rows whose record appears again in a later file or line.
-- Hashes find the candidates first, since they group far faster than text ids.
SELECT record_id, source_file, source_line
FROM {table}
WHERE hash(record_id) IN (SELECT hash(record_id) FROM {table} GROUP BY 1 HAVING count(*) > 1)
QUALIFY rank() OVER (PARTITION BY record_id ORDER BY source_file DESC, source_line DESC) > 1
