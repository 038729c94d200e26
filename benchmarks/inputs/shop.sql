-- A shop's database: its schema, and the reports and upkeep that follow a year of sales.
PRAGMA temp_store = MEMORY;
CREATE TABLE customer (id INTEGER PRIMARY KEY, name TEXT, town TEXT, points INTEGER);
CREATE TABLE product (id INTEGER PRIMARY KEY, title TEXT, shelf INTEGER, price INTEGER);
CREATE TABLE sale (id INTEGER PRIMARY KEY, customer INTEGER, day INTEGER);
CREATE TABLE item (sale INTEGER, product INTEGER, amount INTEGER, PRIMARY KEY (sale, product));
CREATE INDEX sale_by_customer ON sale (customer, day);
BEGIN;
-- The sales go here.
COMMIT;
CREATE INDEX item_by_product ON item (product, amount);
CREATE VIEW line AS
  SELECT sale, customer, day, product, shelf, title, amount * price AS cost
  FROM item JOIN sale ON sale.id = sale JOIN product ON product.id = product;

SELECT town, count(DISTINCT customer), sum(cost) FROM line JOIN customer ON customer.id = customer
  GROUP BY town ORDER BY 3 DESC, 1 LIMIT 20;
SELECT day / 7, shelf, sum(cost), round(avg(cost), 2) FROM line GROUP BY 1, 2 HAVING count(*) > 30;
SELECT title, count(*) FROM line WHERE title LIKE '%min%' OR cost BETWEEN 500 AND 900
  GROUP BY title ORDER BY 2 DESC, 1 LIMIT 20;
SELECT a.product, b.product, count(*) FROM item a JOIN item b ON a.sale = b.sale
  WHERE a.product < b.product GROUP BY 1, 2 ORDER BY 3 DESC, 1, 2 LIMIT 20;
SELECT upper(name), (SELECT max(cost) FROM line WHERE customer = customer.id) FROM customer
  WHERE id NOT IN (SELECT customer FROM sale WHERE day > 330) ORDER BY 2 DESC, 1 LIMIT 20;

UPDATE item SET amount = amount + 1 WHERE product IN (SELECT id FROM product WHERE shelf < 6);
DELETE FROM item WHERE sale IN (SELECT id FROM sale WHERE day < 90);
DELETE FROM sale WHERE day < 90;
SELECT count(*), sum(cost) FROM line;
