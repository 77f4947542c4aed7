-- One row per repeated id, each carrying the totals over all of them.
WITH repeats AS (
    SELECT
        record_id,
        count(*) AS copies,
        count(DISTINCT hash({content})) AS versions,
        list_sort(list_distinct(list(label))) AS labels,
        min(concat(source_file, ' line ', source_line), 10) AS places
    FROM {table}
    WHERE hash(record_id) IN (SELECT hash(record_id) FROM {table} GROUP BY 1 HAVING count(*) > 1)
    GROUP BY record_id
    HAVING count(*) > 1
)
SELECT
    *,
    count(*) OVER () AS ids,
    (sum(copies - 1) OVER ())::BIGINT AS extra_rows,
    count(*) FILTER (versions = 1) OVER () AS copied_ids,
    count(*) FILTER (len(labels) > 1) OVER () AS conflicting_ids
FROM repeats
ORDER BY len(labels) > 1 DESC, versions > 1 DESC, record_id
LIMIT {limit}
