"""The system's own programs give the output that they give natively."""

import gzip
import hashlib
import random
import sqlite3
from contextlib import closing

import pytest

from tests import outside
from tests.cpu.linux.running import assert_as_native, simulated

SCRIPT = """
create table t(n integer primary key, word text);
with recursive c(n) as (select 1 union all select n + 1 from c where n < 500) insert into t select n, hex(n * n) from c;
create index by_word on t(word);
select count(*), sum(n), avg(n * 0.1), max(word) from t where word like '3%';
"""


@pytest.fixture
def words(tmp_path):
    chance = random.Random(1)
    (path := tmp_path / "words").write_text("".join(f"{chance.getrandbits(40):x} {n}\n" for n in range(5000)))
    return path


def test_sort(tmp_path, words):
    assert_as_native(tmp_path, "sort", "words")


def test_gzip(tmp_path, words):
    assert gzip.decompress(assert_as_native(tmp_path, "gzip", "-c", "words").out) == words.read_bytes()


def test_sha256sum(tmp_path, words):
    ran = assert_as_native(tmp_path, "sha256sum", stdin="words")
    assert ran.out.split()[0].decode() == hashlib.sha256(words.read_bytes()).hexdigest()


def test_sqlite3(tmp_path):
    assert_as_native(tmp_path, outside.program("sqlite3"), ":memory:", SCRIPT)


def test_a_pipeline_in_a_script(tmp_path):
    (script := tmp_path / "script").write_text('#!/bin/sh -e\necho "$1" $(echo b) | { read x; echo "$x" c; }\n')
    script.chmod(0o755)
    assert assert_as_native(tmp_path, "./script", "a").out == b"a b c\n"


@pytest.mark.thorough
def test_two_sqlite3s_take_turns_at_a_file_with_a_write_ahead_log(tmp_path):
    add = f"{outside.program('sqlite3')} -cmd '.timeout 9000' db 'insert into t select count(*) from t'"
    with closing(sqlite3.connect(tmp_path / "db")) as database:
        database.executescript("pragma journal_mode=wal; create table t(n)")
    assert simulated(tmp_path, "sh", "-c", f"{add} & {add}; wait").result.warnings == []
    with closing(sqlite3.connect(tmp_path / "db")) as database:
        assert database.execute("select n from t").fetchall() == [(0,), (1,)]


@pytest.mark.thorough
def test_tools_that_count_processors_count_the_simulated_ones(tmp_path):
    script = "nproc; grep -c ^processor /proc/cpuinfo; cat /sys/devices/system/cpu/online"
    assert simulated(tmp_path, "sh", "-c", script, cpus=70).out.split() == [b"70", b"70", b"0-69"]
