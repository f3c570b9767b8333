"""Dumps and restores a keyspace with the driver alone, so no Crawlsight code takes part."""

import json

from cassandra.concurrent import execute_concurrent_with_args

REPLICATION = "{'class': 'SimpleStrategy', 'replication_factor': 1}"


def dump_keyspace(cluster, name):
    """Keeps each row's write timestamp, which orders the steps of the frontier's owners."""
    tables = {}
    with cluster.create_cassandra_client() as cassandra:
        session = cassandra.connect(name)
        for table in cassandra.metadata.keyspaces[name].tables.values():
            key_columns = [column.name for column in table.primary_key]
            value_column = next(column for column in table.columns if column not in key_columns)
            columns = ", ".join(table.columns)
            query = f"SELECT JSON {columns}, WRITETIME({value_column}) AS written FROM {table.name}"
            tables[table.name] = [json.loads(row) for (row,) in session.execute(query)]
    return tables


def restore_keyspace(cluster, name, table_statements, tables):
    with cluster.create_cassandra_client() as cassandra:
        cassandra.schema_metadata_enabled = False
        session = cassandra.connect()
        session.default_timeout = 120
        session.execute(f"CREATE KEYSPACE {name} WITH replication = {REPLICATION}")
        session.set_keyspace(name)
        for statement in table_statements:
            session.execute(statement)
    load_tables(cluster, name, tables)


def load_tables(cluster, name, tables):
    with cluster.create_cassandra_client() as cassandra:
        cassandra.schema_metadata_enabled = False
        session = cassandra.connect(name)
        for table_name, rows in tables.items():
            insert = f"INSERT INTO {table_name} JSON ? DEFAULT UNSET USING TIMESTAMP ?"
            parameters = [(encode_columns(row), row["written"]) for row in rows]
            execute_concurrent_with_args(session, session.prepare(insert), parameters, 4)


def encode_columns(row):
    return json.dumps({column: value for column, value in row.items() if column != "written"})
