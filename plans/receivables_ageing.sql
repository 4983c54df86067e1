-- What is still owed at the end of June, by the age of the order.
WITH owed AS (
  SELECT DATE '2026-06-30' - placed AS age,
         sum(amount) - (SELECT coalesce(sum(p.amount), 0) FROM payments p WHERE p.order_id = s.order_id AND p.paid <= DATE '2026-06-30') AS balance
  FROM sales s GROUP BY s.order_id, placed)
SELECT CASE WHEN age <= 30 THEN '0-30' WHEN age <= 60 THEN '31-60' WHEN age <= 90 THEN '61-90' ELSE 'over 90' END AS days,
       count(*) AS orders, sum(balance) AS balance
FROM owed WHERE balance > 0 GROUP BY ALL ORDER BY min(age);
