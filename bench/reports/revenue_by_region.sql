SELECT region, channel, sum(quantity * price) AS revenue
FROM lines JOIN orders ON line_order = order_id JOIN customers ON buyer = customer_id
WHERE placed >= DATE '2025-01-01' GROUP BY region, channel ORDER BY region, channel
