import os
import pathlib

import hypothesis
import jax
import pytest

hypothesis.settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=60
)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def share_compiled_code(tmp_path_factory):
    """Most of the suite's time is compilation, so workers and child processes reuse each other's."""
    own = tmp_path_factory.getbasetemp()
    folder = (own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "compiled"
    for name, value in ("compilation_cache_dir", str(folder)), ("persistent_cache_min_compile_time_secs", 0):
        jax.config.update(
            f"jax_{name}", type(value)(os.environ.setdefault(f"JAX_{name.upper()}", str(value)))
        )


@pytest.fixture
def x64():
    with jax.enable_x64(True):
        yield


@pytest.fixture(scope="session")
def real_data():
    folder = pathlib.Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data sets are not in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def formula_one(real_data):
    import jaxsleep as js

    file = real_data / "f1db_race_results.csv"
    return js.read_table(file, round="raceId", action="driverId", rank="positionNumber")
