"""What apps ask of ndb, db, taskqueue and deferred, beyond what the stubs can judge. It holds in both modes."""

import concurrent.futures
import datetime
import itertools
import os
import zlib

import pytest
from google.appengine.api import datastore_errors, memcache, namespace_manager, taskqueue, urlfetch, users
from google.appengine.ext import blobstore, db, deferred, ndb
from google.appengine.ext.ndb import metadata, stats
from google.appengine.runtime import apiproxy_errors, default_api_stub
from google.cloud import datastore

WHEN = datetime.datetime(2012, 6, 28, 1, 2, 3, 456789)


class Address(ndb.Model):
    city = ndb.StringProperty()
    zip = ndb.IntegerProperty()


class Everything(ndb.Model):
    nothing = ndb.StringProperty()
    flag = ndb.BooleanProperty()
    integer = ndb.IntegerProperty()
    real = ndb.FloatProperty()
    string = ndb.StringProperty()
    text = ndb.TextProperty()
    blob = ndb.BlobProperty()
    short_blob = ndb.BlobProperty(indexed=True)
    zipped = ndb.BlobProperty(compressed=True)
    when = ndb.DateTimeProperty()
    point = ndb.GeoPtProperty()
    other = ndb.KeyProperty()
    user = ndb.UserProperty()
    upload = ndb.BlobKeyProperty()
    json = ndb.JsonProperty()
    numbers = ndb.IntegerProperty(repeated=True)
    empty = ndb.IntegerProperty(repeated=True, write_empty_list=True)
    homes = ndb.StructuredProperty(Address, repeated=True)
    office = ndb.LocalStructuredProperty(Address)


class Counter(ndb.Model):
    n = ndb.IntegerProperty(default=0)


def everything():
    return Everything(
        id="all",
        flag=True,
        integer=-(2**63),
        real=0.1,
        string="京都",
        text="é" * 2000,
        blob=b"\xff" * 2000,
        short_blob=b"\xff\0",
        zipped=b"z" * 100,
        when=WHEN,
        point=ndb.GeoPt(35.0, 135.75),
        other=ndb.Key("Parent", 2**63 - 1, "Child", "c", namespace="elsewhere"),
        user=users.User("ann@example.com", "example.com", "42"),
        upload=blobstore.BlobKey("upload"),
        json={"a": [1]},
        numbers=[3, 1, 3],
        homes=[Address(city="Nara", zip=1), Address(city="Kobe")],
        office=Address(city="Ōsaka", zip=5),
    )


@pytest.mark.usefixtures("uncached")
def test_every_type_passes_through_the_v1_api_and_back():
    key = everything().put()
    assert key.get() == everything()

    client = datastore.Client()
    entity = client.get(client.key("Everything", "all"))
    assert (entity.key.project, key.app()) == ("demo", "dev~demo")
    assert entity["other"] == client.key("Parent", 2**63 - 1, "Child", "c", namespace="elsewhere")
    assert entity["when"] == WHEN.replace(tzinfo=datetime.UTC)
    assert (entity["point"].latitude, entity["point"].longitude) == (35.0, 135.75)
    assert dict(entity["user"]) == {"email": "ann@example.com", "auth_domain": "example.com", "user_id": "42"}
    assert zlib.decompress(entity["zipped"]) == b"z" * 100
    plain = ["nothing", "flag", "integer", "real", "string", "text", "blob", "short_blob", "numbers", "empty"]
    assert [entity[name] for name in plain] == [getattr(everything(), name) for name in plain]
    assert (entity["homes.city"], entity["homes.zip"], entity["upload"]) == (["Nara", "Kobe"], [1, None], "upload")
    assert {"text", "blob", "zipped", "json", "office"} <= entity.exclude_from_indexes

    entity["flag"] = False
    client.put(entity)
    expected = everything()
    expected.flag = False
    assert key.get() == expected
    for name in ["integer", "real", "string", "short_blob", "when", "point", "other", "user", "upload"]:
        field = Everything._properties[name]
        assert Everything.query(field == getattr(expected, name)).get(keys_only=True) == key, name
        if name != "user":
            assert getattr(Everything.query().get(projection=[name]), name) == getattr(expected, name)


@pytest.mark.usefixtures("uncached")
def test_an_entity_of_the_v1_api_reads_as_an_expando():
    class Loose(ndb.Expando):
        pass

    client = datastore.Client()
    inner = datastore.Entity()
    inner.update(city="Nara")
    entity = datastore.Entity(client.key("Loose", 7), exclude_from_indexes=["long"])
    entity.update(when=WHEN, to=client.key("Loose", 8), long="x" * 2000, raw=b"\xff", mixed=[1, "é", None], inner=inner)
    client.put(entity)
    loose = Loose.get_by_id(7)
    assert (loose.when, loose.to, loose.raw, loose.mixed) == (WHEN, ndb.Key(Loose, 8), b"\xff", [1, "é", None])
    # An Expando gives ASCII text as bytes.
    assert (loose.long, loose.inner.city) == (b"x" * 2000, b"Nara")


@pytest.mark.usefixtures("uncached")
def test_inner_structures_that_are_none_keep_their_places():
    class Stop(ndb.Model):
        at = ndb.StructuredProperty(Address)
        hour = ndb.IntegerProperty()

    class Trip(ndb.Model):
        stops = ndb.StructuredProperty(Stop, repeated=True)

    for known in itertools.product([True, False], repeat=4):
        stops = [Stop(at=Address(city=f"c{i}", zip=i) if has else None, hour=i) for i, has in enumerate(known)]
        key = Trip(id="trip", stops=stops).put()
        assert key.get() == Trip.query().get() == Trip(id="trip", stops=stops)


def test_concurrent_transactions_are_retried_and_lose_no_update():
    keys = ndb.put_multi([Counter(id=name, parent=ndb.Key("Group", 1)) for name in "ab"])

    @ndb.transactional(retries=200)
    def count(order):
        counters = [key.get() for key in order]
        assert counters[0].n == counters[1].n
        for counter in counters:
            counter.n += 1
            counter.put()

    def work(order):
        default_api_stub.DefaultApiStub.SetUseRequestSecurityTicketForThread(True)
        for _ in range(10):
            count(order)

    with concurrent.futures.ThreadPoolExecutor(6) as threads:
        list(threads.map(work, [keys, keys[::-1]] * 3))
    assert [counter.n for counter in ndb.get_multi(keys, use_cache=False)] == [60, 60]


@pytest.mark.usefixtures("uncached")
def test_batches_larger_than_a_reply():
    class Big(ndb.Model):
        data = ndb.BlobProperty()

    keys = ndb.put_multi([Big(id=i + 1, parent=ndb.Key("Group", 1), data=bytes([i]) * 900_000) for i in range(12)])
    assert [big and big.data[0] for big in ndb.get_multi([ndb.Key(Big, 99), *reversed(keys)])] == [
        None,
        *range(12)[::-1],
    ]
    assert [big.data[0] for big in Big.query().fetch(11, offset=1)] == list(range(1, 12))


def test_ids_are_never_given_twice():
    class Thing(db.Model):
        pass

    assert Counter.allocate_ids(10) == (1, 10)
    assert Counter.allocate_ids(max=5) == (11, 10)
    assert Counter.allocate_ids(max=20) == (11, 20)
    client = datastore.Client()
    client.reserve_ids_multi([client.key("Counter", 23)])
    assert Counter.allocate_ids(5) == (24, 28)
    model = db.Key.from_path("Thing", 1)
    Thing(key=db.Key.from_path("Thing", 250)).put()
    states = [db.allocate_id_range(model, *ids) for ids in [(100, 110), (105, 120), (200, 300)]]
    assert states == [db.KEY_RANGE_EMPTY, db.KEY_RANGE_CONTENTION, db.KEY_RANGE_COLLISION]
    with pytest.raises(datastore_errors.BadRequestError, match="Exceeded maximum"):
        Counter.allocate_ids(max=2**60)
    assert ndb.transaction(lambda: Counter().put().id()) > 2**52


def test_metadata_and_statistics():
    Counter(id=1).put()
    namespace_manager.set_namespace("tenant")
    Address(city="Nara").put()
    assert (metadata.get_namespaces(), metadata.get_kinds()) == (["", "tenant"], ["Address"])
    assert metadata.get_representations_of_kind("Address") == {"city": ["STRING"], "zip": ["NULL"]}
    namespace_manager.set_namespace("")
    assert stats.GlobalStat.query().get().count == 2
    assert {stat.kind_name: stat.count for stat in stats.KindStat.query()} == {"Address": 1, "Counter": 1}


def test_a_query_needs_its_index():
    listed = [(index.kind(), index.has_ancestor(), index.properties(), state) for index, state in db.get_indexes()]
    declared = ("Address", False, [("city", db.Index.ASCENDING), ("zip", db.Index.DESCENDING)], db.Index.SERVING)
    assert listed == [declared]
    Address(city="Nara", zip=1).put()
    results = Address.query(Address.city == "Nara").order(-Address.zip).iter()
    assert next(results).zip == 1
    assert [column.name for used in results.index_list() for column in used.definition.properties] == ["city", "zip"]
    with pytest.raises(datastore_errors.NeedIndexError, match="no matching index found") as refusal:
        Address.query(Address.city == "Nara").order(Address.zip).fetch()
    assert refusal.value.YamlIndex() == "- kind: Address\n  properties:\n  - name: city\n  - name: zip"


def test_a_task_arrives_as_it_was_added(delivered):
    namespace_manager.set_namespace("tenant")
    added = taskqueue.Task(url="/work?a=1", method="PUT", payload=b"\xff", headers={"X-Mine": "1"}).add("mail")
    task = delivered()
    assert (task.method, task.path, task.body, task.headers["X-Mine"]) == ("PUT", "/work?a=1", b"\xff", "1")
    seen = [task.headers[f"X-AppEngine-{name}"] for name in ["QueueName", "TaskName", "Current-Namespace"]]
    assert seen == ["mail", added.name, "tenant"]

    for target, path in [
        (None, "/_ah/queue/default"),
        ("worker", "/w/_ah/queue/default"),
        ("v2.worker", "/w/_ah/queue/default"),
    ]:
        taskqueue.add(target=target, method="GET")
        assert delivered().path == path
    with pytest.raises(taskqueue.InvalidQueueModeError, match="push queues only"):
        taskqueue.Queue("mail").lease_tasks(10, 1)


def store_length(data):
    Counter(id="length", n=len(data)).put()


@pytest.mark.parametrize("size", [10, 500_000])
def test_deferred_carries_a_payload_of_any_size(delivered, size):
    deferred.defer(store_length, os.urandom(size))
    task = delivered()
    assert (task.path, task.headers["X-AppEngine-User-IP"]) == ("/_ah/queue/deferred", "0.1.0.2")
    deferred.run(task.body)
    assert Counter.get_by_id("length").n == size
    assert metadata.get_kinds() == ["Counter"]


def test_memcache_counts_atomically_and_keeps_statistics():
    client = memcache.Client()
    calls = [client.incr_async("hits", initial_value=0) for _ in range(200)]
    assert sorted(call.get_result() for call in calls) == list(range(1, 201))
    assert memcache.get_multi(["hits", "absent"]) == {"hits": 200}
    statistics = memcache.get_stats()
    assert (statistics["hits"], statistics["misses"], statistics["items"]) == (1, 1, 1)


def test_another_service_is_not_found():
    with pytest.raises(apiproxy_errors.CallNotFoundError, match='does not serve the service "urlfetch"'):
        urlfetch.fetch("http://127.0.0.1:1/")
