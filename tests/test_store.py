import os
import random
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from diffproof.store import Store


def fill(file, answers, **options):
    with closing(Store(file, **options)) as store:
        for key, answer in answers.items():
            store.put(key, answer=answer)


def read(file, keys):
    with closing(Store(file)) as store:
        return {key: store.get(key) for key in keys}


def test_answers_last_from_one_run_to_the_next(tmp_path):
    fill(tmp_path / "store", {"a": [], "b": [["é\udc80", 1]]})
    assert read(tmp_path / "store", "abc") == {"a": [], "b": [["é\udc80", 1]], "c": None}


def test_the_oldest_answers_go_when_it_is_full(tmp_path):
    file = tmp_path / "store"
    for number in range(30):
        fill(file, {number: os.urandom(20_000).hex()}, most_bytes=200_000)
    kept = [key for key, answer in read(file, range(30)).items() if answer]
    assert 3 < len(kept) < 10
    assert kept == list(range(30 - len(kept), 30))
    assert file.stat().st_size < 300_000


@pytest.mark.parametrize("seed", range(20))
def test_damage_loses_answers_but_never_alters_one(tmp_path, seed):
    file, answers = tmp_path / "store", {number: [number] * 50 for number in range(200)}
    fill(file, answers)
    chance, content = random.Random(seed), bytearray(file.read_bytes())
    for _ in range(chance.choice([1, 30, 1000])):
        content[chance.randrange(len(content))] = chance.randrange(256)
    file.write_bytes(content[: chance.choice([len(content), len(content) // 2, 10])])

    assert all(found in (None, answers[key]) for key, found in read(file, answers).items())
    fill(file, {"later": 1})
    assert read(file, ["later"]) == {"later": 1}


def test_concurrent_runs_lose_nothing(tmp_path):
    file = tmp_path / "store"
    fill(file, {"first": 0})
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda run: fill(file, {run: run}), range(20)))
    assert read(file, range(20)) == {run: run for run in range(20)}


def test_a_run_goes_on_while_another_holds_the_file(tmp_path):
    file = tmp_path / "store"
    fill(file, {"old": 1})
    with closing(sqlite3.connect(file, isolation_level=None)) as other:
        other.execute("BEGIN EXCLUSIVE")
        fill(file, {"new": 2})
    assert read(file, ["old", "new"]) == {"old": 1, "new": None}


def test_a_folder_that_cannot_be_used_means_no_store(tmp_path):
    fill(tmp_path / "missing" / "store", {"a": 1})
    assert read(tmp_path / "missing" / "store", "a") == {"a": None}
