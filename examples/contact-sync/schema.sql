-- A deleted contact keeps its row, so that an old run which is resumed late cannot bring it back.
create table contact_versions (
  id text primary key,
  version bigint not null,
  deleted boolean not null,
  name text,
  email text
);

create view contacts as select id, name, email from contact_versions where not deleted;
