import os
from pathlib import Path

import pytest

# Compiled programs are kept with the checkout, where tests in any process can share them.
os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(Path(__file__).parent.parent / ".jax_cache"))


@pytest.fixture
def data():
    if not os.environ.get("PLUMEPILOT_DATA"):
        pytest.skip("PLUMEPILOT_DATA does not name the folder of outside data")
    return Path(os.environ["PLUMEPILOT_DATA"]).resolve()
