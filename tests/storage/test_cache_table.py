import numpy as np

from metaclassify.storage.cache_table import CacheTable

ROWS = [(f"key {number}", f"é{number % 7}", bytes([number]) * 90) for number in range(100)]
KEYS = [row[0] for row in ROWS]


def table():
    return CacheTable("file", "rows", ["key", "kind", "content"])


def test_rows_are_found_by_any_column_and_replaced_by_their_key():
    with table() as rows:
        rows.put([*ROWS, ("key 3", "é4", b"new")])
        assert sorted(rows.find(["é3"], "kind")) == sorted(ROWS[10::7])
        assert list(rows.find(["key 3", "absent"])) == [("key 3", "é4", b"new")]


def test_after_any_damage_no_wrong_row_is_found_and_the_table_can_be_filled_again(cache):
    with table() as rows:
        rows.put(ROWS)
    file, random = cache / "file.sqlite", np.random.default_rng(0)
    whole, losses = np.fromfile(file, np.uint8), 0
    for place in [*range(0, 120, 2), *range(4000, 4120, 4), *random.integers(len(whole), size=40)]:
        damaged = whole.copy()
        damaged[place : place + random.choice([1, 1, 3000])] ^= np.uint8(random.integers(1, 256))
        file.write_bytes(damaged)
        with table() as rows:
            found = set(rows.find(KEYS))
            assert found <= set(ROWS)
            losses += len(found) < len(ROWS)
            for _ in range(2):  # The first write may be what brings the damage to light.
                rows.put(set(ROWS) - set(rows.find(KEYS)))
            assert set(rows.find(KEYS)) == set(ROWS), place
    assert losses > 40
