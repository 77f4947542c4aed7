CREATE TEMP TABLE unfitted AS {unfitted};

CREATE TABLE doubts AS
SELECT record_id, '{reason}' AS reason,
    row_number() OVER (PARTITION BY part ORDER BY md5('{seed}:' || record_id)) AS rank,
    'Drawn at random, to check the labels and the model against a person.' AS detail
FROM (SELECT DISTINCT part, record_id FROM unfitted)
QUALIFY rank <= {rows} ORDER BY ALL;

CREATE TABLE gold AS
SELECT experiment, part, record_id, value AS gold, label AS gps_label, prediction,
    record_id IN (SELECT record_id FROM doubts) AS sampled, "group", COLUMNS('^p_')
FROM unfitted JOIN decisions.decisions USING (record_id)
WHERE call = '{call}' AND value IS NOT NULL ORDER BY ALL
