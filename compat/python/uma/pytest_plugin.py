"""The `uma_fabric` fixture, which pytest finds once the package is installed."""

import sys
from collections.abc import Iterator

import pytest

from uma._fabric import Fabric


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers", "uma_fabric(**options): the options of the uma_fabric fixture's uma.Fabric"
    )


@pytest.fixture
def uma_fabric(request: pytest.FixtureRequest) -> Iterator[Fabric]:
    """A new uma.Fabric for this test. `@pytest.mark.uma_fabric(nodes=4)` gives its options."""
    # pytest keeps a failed test's frames there until the next test's body. Their arrays would tie
    # this test's fixtures to that test's fabric.
    for name in ("last_exc", "last_type", "last_value", "last_traceback"):
        vars(sys).pop(name, None)
    options: dict[str, object] = {}
    for marker in reversed(list(request.node.iter_markers("uma_fabric"))):
        options.update(marker.kwargs)
    with Fabric(**options) as fabric:
        yield fabric
    # pytest shows this with a test that has failed.
    print(fabric.log(), end="")
