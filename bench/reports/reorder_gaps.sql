SELECT channel, count(*) AS repeats FROM (
  SELECT channel, placed, lag(placed) OVER (PARTITION BY buyer ORDER BY order_id) AS previous FROM orders
) t WHERE previous < placed GROUP BY channel ORDER BY channel
