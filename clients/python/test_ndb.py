"""google-cloud-ndb, which has a gRPC client of its own."""

import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import pytest
from google.cloud import ndb


class Address(ndb.Model):
    city = ndb.StringProperty()
    street = ndb.StringProperty()


class Person(ndb.Model):
    age = ndb.IntegerProperty()
    tags = ndb.StringProperty(repeated=True)
    addresses = ndb.StructuredProperty(Address, repeated=True)
    office = ndb.LocalStructuredProperty(Address)
    photo = ndb.BlobProperty(compressed=True)
    settings = ndb.JsonProperty()
    bio = ndb.TextProperty()
    seen = ndb.DateTimeProperty()
    friend = ndb.KeyProperty()
    place = ndb.GeoPtProperty()
    account = ndb.UserProperty()


@pytest.fixture
def new_context(namespace):
    client = ndb.Client(namespace=namespace)
    # With the cache on, a get after a put would never reach the server.
    return lambda: client.context(cache_policy=False)


@pytest.fixture(autouse=True)
def context(new_context):
    with new_context():
        yield


@pytest.fixture
def people():
    ndb.put_multi(
        [
            Person(id="ann", age=30, tags=["a"], addresses=[Address(city="Kyoto"), Address(city="Oslo")]),
            Person(id="bob", age=20, tags=["a", "b"], addresses=[Address(city="Oslo")]),
            Person(id="cat", age=40, tags=["c"], addresses=[Address(city="Lima")]),
        ]
    )


def names(results):
    return [person.key.id() for person in results]


def test_put_get_delete():
    person = Person(
        age=2**63 - 1,
        tags=["b", "a"],
        addresses=[Address(city="Kyoto", street="Shijo"), Address(city="Oslo")],
        office=Address(city="Lima"),
        photo=b"\x00\xff" * 5000,
        settings={"theme": ["dark", 1]},
        bio="é" * 2000,
        seen=datetime(2024, 2, 29, 12, 30, 45, 123_456),
        friend=ndb.Key("Person", "bob"),
        place=ndb.GeoPt(35.0, 135.75),
        account=ndb.User("ann@example.com", "example.com"),
    )
    key = person.put()
    # Not ==: when reading, the client gives structured values a partial key of its own.
    assert key.get().to_dict() == person.to_dict()
    key.delete()
    assert key.get() is None


@pytest.mark.usefixtures("people")
def test_queries():
    assert names(Person.query(Person.addresses.city == "Oslo").order(Person.age)) == ["bob", "ann"]
    assert names(Person.query(Person.tags.IN(["b", "c"])).order(-Person.age)) == ["cat", "bob"]
    assert names(Person.gql("WHERE age > :1 ORDER BY age DESC", 20)) == ["cat", "ann"]
    assert [person.age for person in Person.query().order(Person.age).fetch(projection=["age"])] == [20, 30, 40]
    assert Person.query(Person.tags == "a").count() == 2


@pytest.mark.usefixtures("people")
def test_fetch_page():
    query = Person.query().order(Person.age)
    page, cursor, more = query.fetch_page(2)
    assert (names(page), more) == (["bob", "ann"], True)
    page, _, more = query.fetch_page(2, start_cursor=ndb.Cursor(urlsafe=cursor.urlsafe()))
    assert (names(page), more) == (["cat"], False)


def test_get_or_insert():
    assert Person.get_or_insert("ann", age=30).age == 30
    assert Person.get_or_insert("ann", age=99).age == 30


def test_transaction_allocates_an_id():
    key = ndb.transaction(lambda: Person(age=1).put())
    assert key.get().age == 1


def test_retries_lose_no_update(new_context):
    key = Person(age=0).put()
    workers = 3
    # Every first attempt reads before any of them commits, so some must abort.
    all_have_read = threading.Barrier(workers, timeout=30)

    def work(_):
        attempts = 0

        @ndb.transactional(retries=5)
        def birthday():
            nonlocal attempts
            attempts += 1
            person = key.get()
            if attempts == 1:
                all_have_read.wait()
            person.age += 1
            person.put()

        with new_context():
            birthday()
        return attempts

    with ThreadPoolExecutor(workers) as pool:
        assert sum(pool.map(work, range(workers))) > workers
    assert key.get().age == workers
