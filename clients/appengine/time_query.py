"""Times an equality query with limit 20 through ndb, on Google's stub and on Kindred. Prints both medians, in ms."""

import os
import statistics
import sys
import time

import connection
from google.appengine.api import apiproxy_stub_map, datastore_file_stub
from google.appengine.ext import ndb

CATEGORIES = 100


class Item(ndb.Model):
    _use_cache = _use_memcache = False
    category = ndb.StringProperty()
    price = ndb.FloatProperty()
    stock = ndb.IntegerProperty()
    title = ndb.StringProperty(indexed=False)


def measure(entities, seconds):
    ndb.set_context(None)
    items = [
        Item(id=n + 1, category=f"c{n % CATEGORIES}", price=n / 4, stock=n, title=f"t{n}") for n in range(entities)
    ]
    ndb.put_multi(items, max_entity_groups_per_rpc=500)
    times = []
    while len(times) < 5 or sum(times) < seconds:
        category = len(times) % CATEGORIES
        start = time.perf_counter()
        found = Item.query(Item.category == f"c{category}").fetch(20)
        times.append(time.perf_counter() - start)
        assert found == items[category::CATEGORIES][:20]
    return statistics.median(times) * 1000


arguments = int(sys.argv[1]), float(sys.argv[2])
stub = datastore_file_stub.DatastoreFileStub(os.environ["APPLICATION_ID"], None)
apiproxy_stub_map.apiproxy.RegisterStub("datastore_v3", stub)
on_stub = measure(*arguments)
connection.connect()
print(on_stub, measure(*arguments))
