"""The example of docs/operations.md. It needs a server with TLS and tokens."""

import os

import pytest
from google.api_core.exceptions import Forbidden
from google.cloud import datastore
from google.oauth2.credentials import Credentials


def connect(token):
    endpoint = os.environ["KINDRED_ENDPOINT"]
    client = datastore.Client(
        project="shop",
        credentials=Credentials(token),
        client_options={"api_endpoint": f"https://{endpoint}"},
    )
    return client


def test_secure(monkeypatch):
    monkeypatch.delenv("DATASTORE_EMULATOR_HOST")
    writer, reader = connect("writer"), connect("reader")
    entity = datastore.Entity(writer.key("Client", "Python"))
    entity["n"] = 1
    writer.put(entity)
    assert reader.get(entity.key)["n"] == 1
    with pytest.raises(Forbidden):
        reader.put(entity)
