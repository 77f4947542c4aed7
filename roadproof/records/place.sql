CREATE OR REPLACE TEMP TABLE placed AS
WITH arrivals AS MATERIALIZED (
    FROM keys ANTI JOIN {known} AS known USING (record_id) WHERE rejection IS NULL
),
candidates AS (FROM arrivals WHERE inside),
proposals AS (
    {proposals}
    UNION ALL BY NAME
    SELECT *, 'excluded' AS part FROM arrivals WHERE NOT inside
),
known_groups AS (
    SELECT unit, max(list_position({parts}, part)) AS rank
    FROM {known} WHERE unit <> record_id AND part <> 'excluded' GROUP BY unit
),
ranked AS (
    -- A row seen before under another id keeps its part, and a record joins its group.
    SELECT
        proposals.*,
        coalesce(
            list_position({parts}, seen.part),
            CASE WHEN proposals.inside THEN known_groups.rank END,
            list_position({parts}, proposals.part)
        ) AS rank
    FROM proposals
    LEFT JOIN {known} AS seen
        ON seen.origin = proposals.origin AND seen.line = proposals.source_line
    LEFT JOIN known_groups ON known_groups.unit = proposals.unit
),
records AS (
    SELECT
        record_id,
        {parts}[max(rank)] AS part,
        min(unit) AS unit,
        min(day) AS day,
        min(struct_pack(origin, source_line)) AS first_seen
    FROM ranked GROUP BY record_id
)
SELECT * EXCLUDE (first_seen), first_seen.origin AS origin, first_seen.source_line AS line
FROM records
