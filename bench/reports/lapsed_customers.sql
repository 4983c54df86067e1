SELECT region, count(*) AS lapsed FROM customers
WHERE customer_id NOT IN (SELECT buyer FROM orders WHERE placed >= DATE '2025-06-01') GROUP BY region ORDER BY region
