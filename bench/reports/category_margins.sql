SELECT category, sum(quantity * (price - cost)) AS margin
FROM lines JOIN products ON line_product = product_id
WHERE product LIKE '%ford %' GROUP BY category ORDER BY margin DESC
