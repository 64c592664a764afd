import faulthandler
import os
import sys
from functools import partial
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, settings

import _ngram_core
from tests.corpora import zipf_corpus
from tests.specimens import SEED

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    # Shrinking a failure takes minutes; the seeded example is enough to start from.
    phases=[Phase.explicit, Phase.generate],
    max_examples=int(os.environ.get("NGRAM_FAST_EXAMPLES", 60)),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_report_header():
    return f"core: {Path(_ngram_core.__file__).parent}, seed: {SEED}"


@pytest.fixture(scope="session")
def data():
    folder = Path(os.environ.get("NGRAM_FAST_DATA", Path(__file__).parents[2] / "shared/data"))
    if not folder.is_dir():
        pytest.skip("NGRAM_FAST_DATA does not name the folder of outside test data")
    return folder


@pytest.fixture
def watchdog():
    """End the run with a traceback if a test hangs, even in compiled code that holds the GIL.

    A test of many cases calls it before each, to start the wait again.
    """
    restart = partial(faulthandler.dump_traceback_later, 180, exit=True, file=sys.__stderr__)
    restart()
    yield restart
    faulthandler.cancel_dump_traceback_later()


@pytest.fixture(params=["both", "trie", "index"])
def storage(request):
    return request.param


@pytest.fixture(scope="session")
def corpus():
    return zipf_corpus(sentences=1500, words=400, seed=1)


@pytest.fixture(scope="session")
def held_out():
    return zipf_corpus(sentences=200, words=450, seed=2)


@pytest.fixture(scope="session")
def penn():
    import treebank

    return {part: text.splitlines() for part, text in treebank.penn.items()}
