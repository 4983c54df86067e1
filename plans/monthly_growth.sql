-- Each month's revenue, against the month before and for the year so far.
WITH months AS (SELECT CAST(date_trunc('month', placed) AS DATE) AS month, sum(amount) AS revenue FROM sales GROUP BY ALL)
SELECT month, revenue,
       CAST(100 * (revenue - lag(revenue) OVER by_month) / lag(revenue) OVER by_month AS DECIMAL(6,1)) AS growth_percent,
       sum(revenue) OVER by_month AS year_to_date
FROM months
WINDOW by_month AS (PARTITION BY year(month) ORDER BY month)
ORDER BY month;
