create table stock (
  sku text primary key,
  available integer not null constraint in_stock check (available >= 0)
);

create table reservations (
  reference text primary key,
  sku text not null references stock,
  quantity integer not null
);
