"""Runs the same random operations on Google's in-process stubs and on Kindred, and compares results and exceptions.

Needs classic mode with sequential ids. KINDRED_SEED is the first seed, and KINDRED_ROUNDS the number of them.
"""

import os
import pathlib
import random

import connection
import pytest
from google.appengine.api import apiproxy_stub_map, datastore_file_stub, namespace_manager
from google.appengine.api.memcache import memcache_stub
from google.appengine.api.taskqueue import taskqueue_stub
from google.appengine.datastore import datastore_stub_util
from google.appengine.ext import ndb
from operations import Operations, plain

FIRST_SEED = int(os.environ.get("KINDRED_SEED", "1"))
STEPS = 250


def use_googles_stubs():
    proxy = apiproxy_stub_map.apiproxy = apiproxy_stub_map.APIProxyStubMap()
    datastore = datastore_file_stub.DatastoreFileStub(
        os.environ["APPLICATION_ID"],
        None,
        consistency_policy=datastore_stub_util.PseudoRandomHRConsistencyPolicy(probability=1),
        auto_id_policy=datastore_stub_util.SEQUENTIAL,
    )
    proxy.RegisterStub("datastore_v3", datastore)
    proxy.RegisterStub("memcache", memcache_stub.MemcacheServiceStub())
    proxy.RegisterStub("taskqueue", taskqueue_stub.TaskQueueServiceStub(root_path=str(pathlib.Path(__file__).parent)))


def play(seed):
    """Gives each operation's description and outcome."""
    namespace_manager.set_namespace("")
    operations = Operations(random.Random(seed))
    for _ in range(STEPS):
        ndb.set_context(None)
        ndb.get_context().set_cache_policy(False)
        description, run = operations.next()
        try:
            outcome = plain(run())
        except Exception as error:  # noqa: BLE001 (whatever is raised is the outcome)
            outcome = [base.__name__ for base in type(error).__mro__]
        ndb.eventloop.run()
        yield description, outcome


@pytest.mark.parametrize("seed", range(FIRST_SEED, FIRST_SEED + int(os.environ.get("KINDRED_ROUNDS", "8"))))
def test_kindred_answers_as_the_stubs_do(seed):
    use_googles_stubs()
    expected = [outcome for _, outcome in play(seed)]
    connection.connect()
    for step, (description, outcome) in enumerate(play(seed)):
        assert outcome == expected[step], f"step {step}: {description}"[:1000]
    refused = sum(isinstance(outcome, list) and "Exception" in outcome for outcome in expected)
    assert 0 < refused < STEPS / 3
