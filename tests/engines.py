"""Real programs that run what treewright exports. Each gives a row of results for each row of a frame."""

import contextlib
import json
import math
import os
import secrets
import shutil
import socket
import sqlite3
import subprocess
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest


def program(name, *patterns):
    """Where a program is. Without it the test is skipped, or fails if TREEWRIGHT_SKIP_NOTHING is set, as in CI."""
    found = shutil.which(name) or max((path for pattern in patterns for path in Path("/").glob(pattern)), default=None)
    if found is None:
        (pytest.fail if os.environ.get("TREEWRIGHT_SKIP_NOTHING") else pytest.skip)(f"{name} is not installed")
    return Path(found)


def require_posix():
    if os.name != "posix":
        pytest.skip("the tests start this server in a POSIX way")


def plain_rows(frame):
    """Python's own values, with None for unknowns."""
    columns = [
        [None if pd.isna(v) else v.to_pydatetime() if isinstance(v, pd.Timestamp) else v for v in frame[name].tolist()]
        for name in frame
    ]
    return list(zip(*columns, strict=True))


class Database:
    """Text columns get the loosest collation that the database has, and a key that the query must pass on."""

    quote, mark = '"', "?"

    def __init__(self, dialect, connection, types):
        self.dialect, self.connection = dialect, connection
        self.types = dict(zip(["f", "i", "b", "M", "O"], types, strict=True))

    def execute(self, text):
        cursor = self.connection.cursor()
        cursor.execute(text)
        self.names = [column[0] for column in cursor.description or ()]
        return list(cursor.fetchall()) if self.names else []

    def name(self, name):
        return self.quote + name.replace(self.quote, 2 * self.quote) + self.quote

    def load(self, frame, table="cases", types=None):
        frame = frame.assign(key=range(len(frame)))
        frame = frame.astype(
            {
                n: own.categories.dtype if own.categories.dtype.kind == "f" else object
                for n, own in frame.dtypes.items()
                if own == "category"
            }
        )
        kinds = {name: self.types[dtype.kind] for name, dtype in frame.dtypes.items()} | (types or {})
        self.execute(f"DROP TABLE IF EXISTS {self.name(table)}")
        self.execute(f"CREATE TABLE {self.name(table)} ({', '.join(f'{self.name(n)} {t}' for n, t in kinds.items())})")
        self.insert(self.name(table), frame)

    def insert(self, table, frame):
        rows = plain_rows(frame)
        if self.dialect == "sqlite":
            rows = [[str(value) if hasattr(value, "year") else value for value in row] for row in rows]
        marks = ", ".join([self.mark] * frame.shape[1])
        self.connection.cursor().executemany(f"INSERT INTO {table} VALUES ({marks})", rows)

    def __call__(self, estimator, frame, types=None):
        self.load(frame, types=types)
        rows = sorted(self.execute(estimator.export("sql", dialect=self.dialect, keep="key")))
        assert [row[0] for row in rows] == list(range(len(frame)))
        return [row[1:] for row in rows]


class DuckDB(Database):
    def insert(self, table, frame):
        self.connection.register("given", frame)
        self.connection.execute(f"INSERT INTO {table} SELECT * FROM given")


class PostgreSQL(Database):
    def insert(self, table, frame):
        with self.connection.cursor().copy(f"COPY {table} FROM STDIN") as copy:
            for row in plain_rows(frame):
                copy.write_row(row)


class MySQL(Database):
    quote, mark = "`", "%s"


@contextlib.contextmanager
def sqlite():
    with contextlib.closing(sqlite3.connect(":memory:")) as connection:
        yield Database("sqlite", connection, ["REAL", "INTEGER", "INTEGER", "TEXT", "TEXT COLLATE NOCASE"])


@contextlib.contextmanager
def duckdb():
    import duckdb

    with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
        yield DuckDB("duckdb", connection, ["DOUBLE", "BIGINT", "BOOLEAN", "TIMESTAMP", "VARCHAR COLLATE NOCASE"])


@contextlib.contextmanager
def _server(command, connect, error, **options):
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options) as server:
        try:
            deadline = time.monotonic() + 120
            while True:
                try:
                    connection = connect()
                    break
                except error:
                    if server.poll() is not None or time.monotonic() > deadline:
                        raise
                    time.sleep(0.1)
            with connection:
                yield connection
        finally:
            server.terminate()


@contextlib.contextmanager
def postgres():
    require_posix()
    import psycopg

    programs = program("initdb", "usr/lib/postgresql/*/bin/initdb").resolve().parent
    with tempfile.TemporaryDirectory() as folder, socket.socket() as probe:
        # The server will not run as root.
        options = {"cwd": folder} | ({"user": "nobody"} if os.geteuid() == 0 else {})
        if "user" in options:
            shutil.chown(folder, "nobody")
        password = secrets.token_hex()
        Path(folder, "password").write_text(password)
        setup = "-D data -U tests -A scram-sha-256 --pwfile password -E UTF8 --no-locale --no-sync"
        subprocess.run([programs / "initdb", *setup.split()], check=True, capture_output=True, **options)
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
        probe.close()
        command = [programs / "postgres", "-D", "data", "-h", "127.0.0.1", "-p", str(port), "-k", "", "-F"]
        address = f"host=127.0.0.1 port={port} user=tests password={password} dbname=postgres"
        connect = lambda: psycopg.connect(address, autocommit=True)  # noqa: E731
        with _server(command, connect, psycopg.OperationalError, **options) as connection:
            yield PostgreSQL("postgres", connection, ["FLOAT8", "BIGINT", "BOOLEAN", "TIMESTAMP", "TEXT"])


@contextlib.contextmanager
def mysql():
    require_posix()
    import pymysql

    server = program("mysqld")
    with tempfile.TemporaryDirectory() as folder:
        command = [server, "--no-defaults", f"--datadir={folder}/data", *(["--user=root"] * (os.geteuid() == 0))]
        subprocess.run([*command, "--initialize-insecure"], check=True, capture_output=True)
        command += [f"--socket={folder}/socket", "--skip-networking", "--mysqlx=OFF", "--skip-log-bin"]
        connect = lambda: pymysql.connect(unix_socket=f"{folder}/socket", user="root", autocommit=True)  # noqa: E731
        with _server(command, connect, pymysql.OperationalError) as connection:
            database = MySQL("mysql", connection, ["DOUBLE", "BIGINT", "BOOLEAN", "DATETIME(6)", "TEXT"])
            database.execute("CREATE DATABASE tests CHARACTER SET utf8mb4 COLLATE utf8mb4_general_ci")
            database.execute("USE tests")
            yield database


def exported_function(estimator):
    names = {}
    exec(estimator.export("python"), names)
    return names["predict"]


@contextlib.contextmanager
def python():
    def run(estimator, frame):
        answers = map(exported_function(estimator), frame.to_dict("records"))
        return [(answer["prediction"], *answer.get("probabilities", {}).values()) for answer in answers]

    yield run


def in_seconds(frame):
    """PMML takes dates, months, times and durations as seconds."""
    columns, second = {}, pd.Timedelta(1, "s").as_unit("s")
    for name, column in frame.items():
        if isinstance(column.dtype, pd.PeriodDtype):
            column = column.dt.to_timestamp()
        elif pd.api.types.infer_dtype(column) == "time":
            column = pd.to_timedelta(column.map(str, na_action="ignore"))
        if column.dtype.kind in "mM":
            columns[name] = (column - pd.Timestamp(0).as_unit("s") if column.dtype.kind == "M" else column) / second
    return frame.assign(**columns)


@contextlib.contextmanager
def pmml():
    program("java")
    from pypmml import Model, PMMLContext

    PMMLContext.getOrCreate(java_opts=["-XX:TieredStopAtLevel=1"])

    def run_pypmml(estimator, frame):
        model = Model.fromString(estimator.export("pmml"))
        # As JSON text, since pandas would round the numbers on their way.
        given = json.dumps({"columns": list(frame), "data": plain_rows(in_seconds(frame))})
        return json.loads(model.predict(given.replace("Infinity", "1e999")))["data"]

    try:
        yield run_pypmml
    finally:
        PMMLContext.shutdown()


@contextlib.contextmanager
def jpmml():
    program("java")
    from jpmml_evaluator import make_evaluator
    from jpmml_evaluator.py4j import Py4JBackend

    Py4JBackend.createGateway()

    def run_jpmml(estimator, frame):
        evaluator = make_evaluator(estimator.export("pmml").encode(), backend="py4j", lax=False).verify()
        names = [field.getName() for field in evaluator.getOutputFields()]
        rows = pd.DataFrame(plain_rows(in_seconds(frame)), columns=frame.columns, dtype=object)
        with warnings.catch_warnings(action="ignore", category=pd.errors.PerformanceWarning):
            results = evaluator.evaluateAll(rows, parallelism=1)
        assert "errors" not in results, results["errors"].dropna().iloc[0]
        return plain_rows(results[names])

    try:
        yield run_jpmml
    finally:
        Py4JBackend.destroyGateway()


def assert_agrees(engine, estimator, frame, **options):
    if getattr(engine, "dialect", "") == "mysql":
        frame = frame.replace([-math.inf, math.inf], [-1e300, 1e300])  # MySQL has no infinities.
    results = engine(estimator, frame, **options)
    answers = [row[0] for row in results]
    if hasattr(estimator, "classes_"):
        assert answers == estimator.predict(frame).tolist()
        shares = np.array([row[1:] for row in results], float)
        np.testing.assert_allclose(shares, estimator.predict_proba(frame), rtol=1e-12, atol=1e-15)
    else:
        np.testing.assert_allclose(answers, estimator.predict(frame), rtol=1e-12, atol=1e-15)


DATABASES = {"sqlite": sqlite, "duckdb": duckdb, "postgres": postgres, "mysql": mysql}
ENGINES = DATABASES | {"python": python, "pmml": pmml, "jpmml": jpmml}
