"""Every client writes one entity, and then each reads them all."""

import os

from google.cloud import datastore

from entities import every_type, exactly


def test_write():
    client = datastore.Client()
    written = every_type(client.key("Exchange", os.environ["WRITER"]))
    client.put(written)
    assert exactly(client.get(written.key)) == exactly(written)


def test_read():
    client = datastore.Client()
    for writer in os.environ["WRITERS"].split(","):
        key = client.key("Exchange", writer)
        assert exactly(client.get(key)) == exactly(every_type(key))
