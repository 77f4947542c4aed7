-- One row for each run of a route's anchors with the same prediction, other than `continue`.
WITH marked AS (
    SELECT *, coalesce(
        prediction <> lag(prediction) OVER along OR t_s - lag(t_s) OVER along >= $clip_s, true
    ) AS begins
    FROM forecast WINDOW along AS (PARTITION BY route ORDER BY t_s)
),
runs AS (
    SELECT *, sum(begins::INTEGER) OVER (PARTITION BY route ORDER BY t_s) AS run FROM marked
)
SELECT
    route,
    prediction AS manoeuvre,
    confidence,
    round(min(t_s) OVER own, 3) AS from_s,
    round(max(t_s) OVER own + $clip_s, 3) AS to_s,
    min(time) OVER own AS time,
    runs.* EXCLUDE (route, prediction, confidence, time, t_s, begins, run)
FROM runs WHERE prediction <> 'continue'
WINDOW own AS (PARTITION BY route, run)
QUALIFY row_number() OVER (own ORDER BY confidence DESC, t_s) = 1
ORDER BY confidence DESC, route, from_s
