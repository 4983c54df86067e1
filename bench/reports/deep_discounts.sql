SELECT sum(quantity * price * discount) AS given_away
FROM lines WHERE delivered BETWEEN DATE '2023-01-01' AND DATE '2024-12-31' AND discount >= 0.08 AND quantity > 30
