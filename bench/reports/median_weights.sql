SELECT carrier, median(weight) AS weight FROM lines GROUP BY carrier ORDER BY carrier
