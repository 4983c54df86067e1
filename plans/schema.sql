-- A wholesaler of coffee and tea. The data is generated.
CREATE TABLE customers (id INTEGER NOT NULL PRIMARY KEY, name VARCHAR NOT NULL, region VARCHAR, joined DATE NOT NULL);
CREATE TABLE categories (name VARCHAR NOT NULL PRIMARY KEY, parent VARCHAR);
CREATE TABLE products (sku VARCHAR NOT NULL PRIMARY KEY, name VARCHAR NOT NULL, category VARCHAR NOT NULL, price DECIMAL(7,2) NOT NULL);
CREATE TABLE orders (id INTEGER NOT NULL PRIMARY KEY, customer INTEGER NOT NULL, placed DATE NOT NULL, shipped DATE, status VARCHAR NOT NULL);
CREATE TABLE order_lines (order_id INTEGER NOT NULL, sku VARCHAR NOT NULL, quantity INTEGER NOT NULL, price DECIMAL(7,2) NOT NULL, discount DECIMAL(3,2) NOT NULL);
CREATE TABLE payments (order_id INTEGER NOT NULL, paid DATE NOT NULL, amount DECIMAL(9,2) NOT NULL);
CREATE TABLE exchange_rates (since DATE NOT NULL, euros DECIMAL(6,4) NOT NULL);

-- The lines of the orders that were not cancelled, each rounded to the penny.
CREATE VIEW sales AS
SELECT o.id AS order_id, o.customer, o.placed, l.sku, l.quantity, round(l.quantity * l.price * (1 - l.discount), 2) AS amount
FROM orders o JOIN order_lines l ON l.order_id = o.id
WHERE o.status <> 'cancelled';
