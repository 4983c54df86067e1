SELECT note, count(*) AS n FROM orders WHERE note LIKE '%ham house%' GROUP BY note ORDER BY n DESC, note LIMIT 10
