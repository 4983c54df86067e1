-- Revenue under each node of the category tree.
WITH RECURSIVE within (node, category) AS (
  SELECT name, name FROM categories
  UNION ALL
  SELECT w.node, c.name FROM within w JOIN categories c ON c.parent = w.category)
SELECT node, string_agg(DISTINCT sku, ' ' ORDER BY sku) AS products, coalesce(sum(amount), 0) AS revenue
FROM within JOIN products USING (category) LEFT JOIN sales USING (sku)
GROUP BY node ORDER BY revenue DESC;
