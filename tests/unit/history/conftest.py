import pytest

from runreceipt.history.store.database import Database
from tests.support.history.databases import Shelf, postgresql_server


@pytest.fixture(scope="session")
def postgresql():
    with postgresql_server() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request, tmp_path):
    """An empty database of each kind."""
    if request.param == "sqlite":
        database = Database.sqlite(tmp_path / "history.db")
    else:
        database = Database.postgresql(request.getfixturevalue("postgresql").new_database())
    yield database
    database.close()


@pytest.fixture
def shelf(database):
    return Shelf(database)
