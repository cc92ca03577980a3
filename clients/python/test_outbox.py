"""The example of docs/tasks.md, and the check of a signature that goes with it."""

import contextlib
import hashlib
import hmac
import json
import os
import time

import pytest
from google.api_core.exceptions import BadRequest
from google.cloud import datastore


def place(client, order):
    with client.transaction():
        client.put(order)
        task = datastore.Entity(client.key("Outbox", namespace="kindred.tasks"))
        task.update(url="/ship", body=order.key.name)
        client.put(task)


def is_from_queue(secret, method, path, headers, body):
    given = dict(part.partition("=")[::2] for part in headers.get("X-Kindred-Signature", "").split(","))
    queue, name = (
        headers.get("X-AppEngine-" + header, "") + headers.get("X-CloudTasks-" + header, "")
        for header in ("QueueName", "TaskName")
    )
    seconds, namespace = given.get("t", ""), headers.get("X-AppEngine-Current-Namespace", "")
    text = f"{seconds}\n{method}\n{path}\n{queue}\n{name}\n{namespace}\n".encode() + body
    digest = hmac.new(secret.encode(), text, hashlib.sha256).hexdigest()
    return hmac.compare_digest(digest.encode(), given.get("v1", "").encode()) and abs(time.time() - int(seconds)) < 300


def test_outbox(client):
    with contextlib.suppress(ZeroDivisionError), client.transaction():
        task = datastore.Entity(client.key("Outbox", namespace="kindred.tasks"))
        task.update(url="/ship", body="rolled back")
        client.put(task)
        raise ZeroDivisionError
    with pytest.raises(BadRequest, match='needs the property "url"'):
        client.put(datastore.Entity(client.key("Outbox", namespace="kindred.tasks")))
    place(client, datastore.Entity(client.key("Order", "Python")))


def test_signature():
    request = json.loads(os.environ["REQUEST"])
    parts = [request["secret"], request["method"], request["url"], request["headers"]]
    assert is_from_queue(*parts, request["body"].encode())
    assert not is_from_queue(*parts, b"another body")
    assert not is_from_queue(*parts[:3], {}, request["body"].encode())
