import os
import uuid

import pytest
from google.cloud import datastore


def pytest_configure():
    if "DATASTORE_EMULATOR_HOST" not in os.environ:
        raise pytest.UsageError(
            "Without DATASTORE_EMULATOR_HOST the client would call Google. Use npm run test:clients."
        )


@pytest.fixture
def namespace():
    return uuid.uuid4().hex


@pytest.fixture
def client(namespace):
    """A client in a namespace of the test's own."""
    return datastore.Client(namespace=namespace)
