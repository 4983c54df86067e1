SELECT carrier, count(*) AS items, sum(quantity) AS units, sum(quantity * price * (1 - discount)) AS revenue, avg(weight) AS weight
FROM lines WHERE delivered < DATE '2026-06-01' GROUP BY carrier ORDER BY carrier
