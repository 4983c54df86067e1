-- Revenue by category and product, with subtotals and a grand total.
SELECT CASE WHEN grouping(category) = 1 THEN 'all' ELSE category END AS category,
       CASE WHEN grouping(name) = 1 THEN 'total' ELSE name END AS product,
       sum(amount) AS revenue
FROM sales JOIN products p USING (sku)
GROUP BY ROLLUP (category, name)
ORDER BY p.category, name;
