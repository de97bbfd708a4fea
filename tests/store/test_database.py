import pytest

from synsift.store.database import DamagedError, opened

SCHEMA = ["CREATE TABLE notes (text); INSERT INTO notes VALUES ('a')"]


@pytest.mark.parametrize("damaged", ["outer", "inner"])
def test_of_two_open_databases_the_damaged_one_is_named(tmp_path, damaged):
    with opened(tmp_path / damaged, SCHEMA):
        pass
    with (tmp_path / damaged).open("r+b") as file:
        file.seek(-16384, 2)
        file.write(b"\xff" * 16384)
    with (
        pytest.raises(DamagedError, match=f"/{damaged} is damaged"),
        opened(tmp_path / "outer", SCHEMA) as outer,
        opened(tmp_path / "inner", SCHEMA) as inner,
    ):
        for db in (outer, inner):
            db.execute("SELECT * FROM notes").fetchall()
