-- What a column holds, judged from its filled values read as text.
SELECT
    sum((isfinite(TRY_CAST(replace(v, ',', '.') AS DOUBLE)) IS TRUE)::BIGINT * n) / sum(n) AS numbers,
    sum((TRY_CAST(v AS TIMESTAMP) IS NOT NULL)::BIGINT * n) / sum(n) AS dates,
    sum((regexp_full_match(v, '\d\d?:\d\d(:\d\d)?'))::BIGINT * n) / sum(n) AS times,
    sum((len(string_split(v, ' ')))::BIGINT * n) / sum(n) AS words
FROM (SELECT {column}::VARCHAR, count(*) FROM {sample} GROUP BY 1) AS t(v, n)
WHERE v IS NOT NULL
