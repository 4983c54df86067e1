-- The two best customers of each region, with their share of it.
SELECT region, name, sum(amount) AS revenue,
       CAST(100 * sum(amount) / sum(sum(amount)) OVER (PARTITION BY region) AS DECIMAL(4,1)) AS share_percent
FROM sales JOIN customers c ON c.id = customer
GROUP BY region, name
QUALIFY rank() OVER (PARTITION BY region ORDER BY revenue DESC) <= 2
ORDER BY region, revenue DESC;
