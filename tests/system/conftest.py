import contextlib
import tempfile

import pytest

pytest.register_assert_rewrite("harness")

from harness import Sidecar  # noqa: E402


@pytest.fixture
def stopped():
    """A sidecar that has not been started. pytest's own folders are too long for sockets."""
    with tempfile.TemporaryDirectory(prefix="crowsnest-") as folder:
        with contextlib.closing(Sidecar(folder)) as sidecar:
            yield sidecar


@pytest.fixture
def sidecar(stopped):
    return stopped.start()


@pytest.fixture(params=["socket", "http"])
def transport(request):
    return request.param


@pytest.fixture
def via(sidecar, transport):
    """The flags that send cnctl over each transport in turn."""
    return ["--url", sidecar.url] if transport == "http" else []
