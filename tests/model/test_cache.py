import os
import subprocess
import sys

import pytest

from lanewise.model import cache
from lanewise.model.errors import InputError


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("LANEWISE_CACHE_DIR", str(tmp_path))
    monkeypatch.delenv("LANEWISE_CACHE_MIB", raising=False)
    return tmp_path


def file_of(folder, key):
    [path] = folder.rglob(key)
    return path


def test_what_is_stored_comes_back():
    assert cache.load(cache.key("a")) is None
    cache.store(cache.key("a"), b"content")
    cache.store(cache.key("b"), b"")
    assert (cache.load(cache.key("a")), cache.load(cache.key("b"))) == (b"content", b"")


def test_a_key_tells_where_its_parts_end():
    assert len({cache.key("ab", "c"), cache.key("a", "bc"), cache.key("abc"), cache.key("abc", "")}) == 4


@pytest.mark.parametrize("damage", [lambda entry: b"", lambda entry: entry[:-1], lambda entry: entry[:-1] + b"?"])
def test_a_damaged_entry_is_a_miss_and_can_be_stored_again(folder, damage):
    key = cache.key("a")
    cache.store(key, b"content")
    path = file_of(folder, key)
    path.write_bytes(damage(path.read_bytes()))
    assert cache.load(key) is None
    cache.store(key, b"content")
    assert cache.load(key) == b"content"


def test_a_cache_that_cannot_be_written_is_only_empty(folder, monkeypatch):
    (folder / "file").touch()
    monkeypatch.setenv("LANEWISE_CACHE_DIR", str(folder / "file"))
    cache.store(cache.key("a"), b"content")
    assert cache.load(cache.key("a")) is None


def test_the_cap_holds_and_the_least_recently_used_go_first(folder, monkeypatch):
    monkeypatch.setenv("LANEWISE_CACHE_MIB", "1")
    (folder / "not ours").write_bytes(b"kept")
    favourite, keys = cache.key("favourite"), [cache.key(str(number)) for number in range(100)]
    cache.store(favourite, bytes(30_000))
    for age, key in enumerate(keys):
        cache.store(key, bytes(30_000))
        os.utime(file_of(folder, key), (age, age))
        assert cache.load(favourite)
        assert sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) <= 1 << 20
    kept = [cache.load(key) is not None for key in keys]
    assert kept == sorted(kept)
    assert sum(kept) >= 25
    assert (folder / "not ours").exists()


def test_an_entry_larger_than_the_cap_evicts_nothing(monkeypatch):
    monkeypatch.setenv("LANEWISE_CACHE_MIB", "1")
    cache.store(cache.key("small"), b"kept")
    cache.store(cache.key("large"), bytes(1 << 20))
    assert (cache.load(cache.key("small")), cache.load(cache.key("large"))) == (b"kept", None)


def test_a_cap_that_is_no_number_is_refused(monkeypatch):
    monkeypatch.setenv("LANEWISE_CACHE_MIB", "1GB")
    with pytest.raises(InputError, match="LANEWISE_CACHE_MIB is '1GB'"):
        cache.store(cache.key("a"), b"")


def test_a_reader_sees_whole_entries_while_writers_race_and_are_killed():
    key, size = cache.key("contested"), 1 << 20
    script = f"""
import sys
from lanewise.model import cache
while True:
    cache.store({key!r}, sys.argv[1].encode() * {size})
    print(flush=True)
"""
    writers = [subprocess.Popen([sys.executable, "-c", script, letter], stdout=subprocess.PIPE) for letter in "ab"]
    try:
        for _ in range(20):
            assert all(writer.stdout.readline() for writer in writers)
            assert cache.load(key) in (b"a" * size, b"b" * size)
    finally:
        for writer in writers:
            writer.kill()
            writer.communicate()
    assert cache.load(key) in (b"a" * size, b"b" * size)
