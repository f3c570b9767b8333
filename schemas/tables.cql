-- Stored format 1. $keyspace is the configuration's name.

CREATE TABLE IF NOT EXISTS $keyspace.format (id int PRIMARY KEY, version int);

-- One row per frontier partition. The journal is its last step, compressed: writing it under
-- the owner's epoch commits the step. An empty journal means that it is stored as a blob.
-- Row -1 holds the latest timestamp at which blobs were deleted, which a put must exceed.
CREATE TABLE IF NOT EXISTS $keyspace.owners (
    part int PRIMARY KEY, epoch bigint, version bigint, journal blob
);

-- Documents and response bodies, in chunks. The column shelf is the bucket, which holds the blobs
-- of up to 50 pages that were first fetched together. A deleted blob that reappears is simply
-- collected again, so tombstones need to last no longer than hints do.
CREATE TABLE IF NOT EXISTS $keyspace.blobs (
    shelf text, name text, chunk int, chunks int, value blob, PRIMARY KEY (shelf, name, chunk)
) WITH compression = {'enabled': false} AND gc_grace_seconds = 10800;

-- Created once for each Table in common/store/interface.py. Every row is its own partition, so no
-- read by key scans another row's tombstone.
CREATE TABLE IF NOT EXISTS $keyspace.$table (key text PRIMARY KEY, part int, value text);
