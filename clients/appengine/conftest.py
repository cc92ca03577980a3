import contextlib
import http.server
import os
import queue
import threading
import types

import connection
import pytest
from google.appengine.api import apiproxy_stub_map, namespace_manager
from google.appengine.ext import ndb


@pytest.fixture(autouse=True)
def stub():
    """Each test starts with no data, and as a new request does."""
    connection.post("/reset")
    namespace_manager.set_namespace("")
    ndb.set_context(None)
    return connection.connect()


@pytest.fixture
def uncached():
    ndb.get_context().set_cache_policy(False)
    ndb.get_context().set_memcache_policy(False)


@pytest.fixture
def meter(stub):
    """`with meter() as used` notes the calls of the block, and what they cost by App Engine's prices."""
    calls = []
    apiproxy_stub_map.apiproxy.GetPostCallHooks().Append(
        "meter", lambda service, method, request, response: calls.append((f"{service}.{method}", response))
    )

    @contextlib.contextmanager
    def measure():
        ndb.eventloop.run()
        calls.clear()
        stub.bills.clear()
        used = types.SimpleNamespace()
        yield used
        ndb.eventloop.run()
        used.calls = [name for name, _ in calls]
        used.reads, used.writes, used.small = (sum(bill[i] for bill in stub.bills) for i in range(3))
        costs = [response.cost for _, response in calls if hasattr(response, "cost")]
        assert used.writes == sum(cost.entity_writes + cost.index_writes for cost in costs)

    return measure


@pytest.fixture(scope="session")
def task_server():
    """Takes the server's tasks at TASK_PORT. It fails the first attempt of those for /flaky."""
    received = queue.Queue()

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            fails = self.path.endswith("/flaky") and self.headers["X-AppEngine-TaskRetryCount"] == "0"
            self.send_response(500 if fails else 200)
            self.end_headers()
            received.put(types.SimpleNamespace(method=self.command, path=self.path, headers=self.headers, body=body))

        do_GET = do_PUT = do_POST

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", int(os.environ["TASK_PORT"])), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield received
        server.shutdown()


@pytest.fixture
def delivered(task_server):
    """Waits for the next task."""
    assert task_server.empty()
    return lambda: task_server.get(timeout=60)
