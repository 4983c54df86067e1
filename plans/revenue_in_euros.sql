-- Monthly revenue, each sale converted at the rate of its day.
SELECT strftime(placed, '%Y-%m') AS month, sum(amount) AS pounds, sum(round(amount * r.euros, 2)) AS euros
FROM sales s ASOF JOIN exchange_rates r ON s.placed >= r.since
GROUP BY ALL ORDER BY ALL;
