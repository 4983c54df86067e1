-- Units sold, with a column for each quarter.
SELECT * FROM (SELECT category, quarter(placed) AS quarter, quantity FROM sales JOIN products USING (sku))
PIVOT (sum(quantity) FOR quarter IN (1 AS q1, 2 AS q2))
ORDER BY category;
