SELECT line_order, sum(quantity * price) AS total FROM lines GROUP BY line_order ORDER BY total DESC, line_order LIMIT 20
