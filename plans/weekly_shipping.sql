-- Days to ship for each week of the first quarter, quiet weeks included.
SELECT CAST(week AS DATE) AS week, count(id) AS orders, median(shipped - placed) AS median_days, max(shipped - placed) AS longest
FROM generate_series(TIMESTAMP '2025-12-29', TIMESTAMP '2026-03-30', INTERVAL '7 days') AS weeks (week)
LEFT JOIN orders ON placed >= week AND placed < week + INTERVAL '7 days'
GROUP BY ALL ORDER BY ALL;
