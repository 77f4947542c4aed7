WITH sealed AS (
    SELECT origin, day,
        record_id NOT IN (SELECT old_id FROM past UNION ALL FROM temp.announced)
            AND record_id NOT IN (SELECT record_id FROM keys WHERE record_id IS NOT NULL) AS gone
    FROM {before}
    WHERE part = 'holdout' AND NOT list_contains(?::VARCHAR[], origin)
), files AS (
    SELECT origin, count(*) AS sealed, count(*) FILTER (gone) AS gone,
        min(day) FILTER (gone) AS first, max(day) FILTER (gone) AS last
    FROM sealed GROUP BY origin HAVING bool_or(gone)
), newcomers AS (
    SELECT day, count(*) AS arrived
    FROM placed ANTI JOIN past USING (record_id)
    WHERE {visible} GROUP BY day
)
SELECT origin, gone, gone > sealed / 2 AND sum(arrived) > gone / 2
FROM files JOIN newcomers ON coalesce(day BETWEEN first AND last, true)
GROUP BY origin, gone, sealed ORDER BY origin
