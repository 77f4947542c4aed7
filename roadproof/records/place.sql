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
known_units AS (
    SELECT unit, max(list_position({parts}, part)) AS rank
    FROM (
        SELECT unit, part FROM {known}
        UNION ALL
        SELECT keys.unit, part FROM keys JOIN {known} AS known USING (record_id)
    ) SEMI JOIN arrivals USING (unit)
    WHERE part <> 'excluded' GROUP BY unit
),
ranked AS (
    -- A row seen before under another id keeps its part, and a record joins its group or its twin.
    SELECT
        proposals.*,
        coalesce(
            list_position({parts}, seen.part),
            CASE WHEN proposals.inside THEN known_units.rank END,
            list_position({parts}, proposals.part)
        ) AS rank
    FROM proposals
    LEFT JOIN {known} AS seen
        ON seen.origin = proposals.origin AND seen.line = proposals.source_line
    LEFT JOIN known_units ON known_units.unit = proposals.unit
),
records AS (
    SELECT
        record_id,
        {parts}[max(rank)] AS part,
        min(unit) AS unit,
        min(day) AS day,
        min(content) AS content,
        min(struct_pack(origin, source_line)) AS first_seen
    FROM ranked GROUP BY record_id
),
sealed_units AS (
    SELECT unit FROM records WHERE part = 'holdout'
    UNION ALL
    SELECT unit FROM known_units WHERE {parts}[rank] = 'holdout'
)
-- A twin of a sealed record would give it away, even from another period or outside the population.
SELECT
    record_id,
    if(part <> 'holdout' AND unit IN (FROM sealed_units), 'withheld', part) AS part,
    unit,
    day,
    first_seen.origin AS origin,
    first_seen.source_line AS line,
    if(records.part IN ('holdout', 'withheld'), content, NULL) AS content
FROM records
