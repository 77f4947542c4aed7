-- The living records that the snapshot in `arriving` withdraws: those that it lacks, from the days
-- that it restates. The day, its month and its year must each pass, so that neither a few late
-- records nor the edge of a file can withdraw what another file gave.
WITH held AS (
    SELECT living.record_id, living.scope, living.day, living.family,
        arriving.record_id IS NOT NULL AS held
    FROM living LEFT JOIN arriving USING (record_id) WHERE NOT living.gone
),
days AS (
    SELECT scope, day, sum(old) AS old, sum(held) AS held, sum(new) AS new,
        greatest(sum(held), least(sum(old), sum(new))) AS restated
    FROM (
        SELECT scope, day, 1 AS old, held::INTEGER AS held, 0 AS new FROM held
        UNION ALL
        SELECT scope, day, 0, 0, 1 FROM arriving
    ) GROUP BY ALL
),
restated AS (
    FROM days, (SELECT count(*) AS size FROM arriving)
    WINDOW month AS (PARTITION BY scope, year(day), month(day)), year AS (PARTITION BY scope, year(day))
    QUALIFY (old < {enough} OR 2 * restated >= old)
        AND CASE WHEN sum(old) OVER month >= {enough}
            THEN 2 * sum(restated) OVER month >= sum(old) OVER month
            ELSE 4 * sum(held) OVER month >= 3 * sum(old) OVER month
                OR 2 * sum(restated) OVER year >= sum(old) OVER year
                AND sum(old - restated) OVER month <= greatest(2, sum(restated) OVER month) END
        AND (2 * sum(restated) OVER year >= sum(old) OVER year
            OR 2 * sum(new) OVER (PARTITION BY year(day)) > size)
),
-- A few strays of another file are not its to withdraw. Many unknown ids are left to be refused.
covered AS (
    SELECT scope, day FROM restated
    WINDOW year AS (PARTITION BY scope, year(day))
    QUALIFY 2 * sum(held) OVER year >= sum(old) OVER year
        OR (day IS NOT NULL OR NOT {dated}) AND sum(old - held) OVER year
            >= least(size / 2, greatest({enough}, least(size / 10, 5 * {enough})))
)
SELECT record_id FROM held SEMI JOIN covered
    ON held.scope = covered.scope AND held.day IS NOT DISTINCT FROM covered.day
WHERE NOT held.held
UNION ALL
SELECT record_id FROM held
WHERE NOT held.held AND (
    family IN (SELECT family FROM arriving) OR {whole} AND scope IN (SELECT scope FROM arriving)
)
