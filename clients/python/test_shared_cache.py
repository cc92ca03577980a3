"""Cloud NDB's half of ../shared-cache.test.js, which runs these tests one by one."""

import os

import pytest
from google.cloud import ndb


class Counter(ndb.Model):
    value = ndb.IntegerProperty()
    padding = ndb.BlobProperty(default=bytes(range(256)))


@pytest.fixture(autouse=True)
def context():
    cache = ndb.RedisCache.from_environment() or ndb.MemcacheCache.from_environment()
    client = ndb.Client(namespace=os.environ["NAMESPACE"] or None, database=os.environ["DATABASE"] or None)
    with client.context(global_cache=cache, cache_policy=False):
        yield


def keys():
    # memcached takes the last only as a hash.
    return [ndb.Key(Counter, "京都"), ndb.Key(Counter, 2**40), ndb.Key(Counter, "long" * 100)]


def test_get_then_put():
    if os.environ["EXPECTED"]:
        assert [counter.value for counter in ndb.get_multi(keys())] == [int(os.environ["EXPECTED"])] * 3
    ndb.put_multi([Counter(key=key, value=int(os.environ["NEXT"])) for key in keys()])
    ndb.get_multi(keys())
