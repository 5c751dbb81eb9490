import os
from pathlib import Path

import pytest

# Tests run in parallel processes, so each keeps its linear algebra to one thread.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

DATA = Path(os.environ.get("VILAB_DATA", Path(__file__).parents[2] / "shared" / "data"))


@pytest.fixture(scope="session")
def outside_data():
    """Finds a file of outside data by its relative path, and skips the test without it."""

    def find(name):
        if not (DATA / name).exists():
            pytest.skip(f"{name} is outside data; set VILAB_DATA to the folder that holds it")
        return DATA / name

    return find
