SELECT channel, count(DISTINCT buyer) AS buyers FROM orders GROUP BY channel ORDER BY channel
