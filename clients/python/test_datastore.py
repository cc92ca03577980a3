"""google-cloud-datastore: over gRPC, or over HTTP+protobuf when GOOGLE_CLOUD_DISABLE_GRPC is set."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from google.api_core import exceptions
from google.cloud import datastore
from google.cloud.datastore.helpers import entity_to_protobuf
from google.cloud.datastore.query import And, Or, PropertyFilter
from google.cloud.datastore_v1 import CommitRequest, Mutation

from entities import entity, every_type, exactly


def names(entities):
    return [each.key.name for each in entities]


def ids(entities):
    return [each.key.id for each in entities]


@contextmanager
def raises(expected, match=None):
    """Over HTTP the client picks its exception by the HTTP status alone, and attaches the exact code."""
    over_http = "GOOGLE_CLOUD_DISABLE_GRPC" in os.environ
    kind = exceptions.exception_class_for_http_status(expected.code) if over_http else expected
    with pytest.raises(kind, match=match) as caught:
        yield
    if over_http:
        assert caught.value.errors[0].code == expected.grpc_status_code.value[0]


class TestEntities:
    def test_put_get_delete(self, client):
        key = client.key("Task", "a")
        client.put(entity(key, done=False, note="first"))
        client.put(entity(key, done=True))
        assert client.get(key) == entity(key, done=True)
        client.delete(key)
        assert client.get(key) is None

    def test_every_type(self, client):
        written = every_type(client.key("Sample", 1))
        client.put(written)
        assert exactly(client.get(written.key)) == exactly(written)
        assert [exactly(each) for each in client.query(kind="Sample").fetch()] == [exactly(written)]

    def test_automatic_ids(self, client):
        tasks = [entity(client.key("Task", *name), n=n) for n, name in enumerate([(), ("named",), ()])]
        client.put_multi(tasks)
        assert [client.get(task.key)["n"] for task in tasks] == [0, 1, 2]

    def test_allocate_ids(self, client):
        parent = client.key("List", "a")
        keys = [key for _ in range(2) for key in client.allocate_ids(client.key("Task", parent=parent), 5)]
        assert len({key.id for key in keys}) == 10
        assert all(key.id > 0 for key in keys)
        assert client.get_multi(keys) == []

    def test_reserve_ids(self, client):
        first, *later = [entity(client.key("Task")) for _ in range(6)]
        client.put(first)
        reserved = [client.key("Task", first.key.id + n) for n in range(1, 6)]
        client.reserve_ids_multi(reserved)
        client.put_multi(later)
        assert client.get_multi(reserved) == []

    def test_namespaces_and_databases_are_apart(self, namespace):
        clients = [
            datastore.Client(namespace=namespace),
            datastore.Client(namespace=f"{namespace}-other"),
            datastore.Client(namespace=namespace, database="second"),
        ]
        tasks = [entity(client.key("Task", "a"), n=n) for n, client in enumerate(clients)]
        for client, task in zip(clients, tasks, strict=True):
            client.put(task)
        for client, task in zip(clients, tasks, strict=True):
            assert client.get(task.key) == task
            assert list(client.query(kind="Task").fetch()) == [task]

    def test_lookup_larger_than_4_mib(self, client):
        files = [entity(client.key("File", n), unindexed=["data"], data=bytes([n]) * 1_000_000) for n in range(1, 7)]
        client.put_multi(files)
        missing = []
        found = client.get_multi([file.key for file in files] + [client.key("File", 7)], missing=missing)
        assert sorted(found, key=lambda file: file.key.id) == files
        assert ids(missing) == [7]


class TestQueries:
    @pytest.fixture
    def books(self, client):
        """Stores five books, and returns a function that builds queries on them."""
        rows = [
            ("a", "dune", "scifi", 1965, 4.5, ["classic", "desert"]),
            ("a", "emma", "romance", 1815, 4.0, ["classic"]),
            ("b", "odes", "poetry", 1819, 5.0, ["classic", "short"]),
            ("b", "solaris", "scifi", 1961, 3.0, ["strange", "ocean"]),
            ("b", "ubik", "scifi", 1969, 3.5, ["strange"]),
        ]
        for shelf, name, genre, year, rating, tags in rows:
            key = client.key("Shelf", shelf, "Book", name)
            client.put(entity(key, unindexed=["note"], genre=genre, year=year, rating=rating, tags=tags, note="x"))
        return lambda *filters, **options: client.query(kind="Book", filters=filters, **options)

    @pytest.mark.parametrize(
        ("condition", "expected"),
        [
            (PropertyFilter("genre", "=", "scifi"), ["dune", "solaris", "ubik"]),
            (PropertyFilter("tags", "=", "classic"), ["dune", "emma", "odes"]),
            (PropertyFilter("note", "=", "x"), []),
            (And([PropertyFilter("year", ">", 1815), PropertyFilter("year", "<=", 1961)]), ["odes", "solaris"]),
            (And([PropertyFilter("genre", "=", "scifi"), PropertyFilter("tags", "=", "classic")]), ["dune"]),
            (PropertyFilter("tags", "IN", ["strange", "ocean", "short"]), ["odes", "solaris", "ubik"]),
            (PropertyFilter("genre", "!=", "scifi"), ["emma", "odes"]),
            (PropertyFilter("genre", "NOT_IN", ["scifi", "poetry"]), ["emma"]),
            (Or([PropertyFilter("genre", "=", "poetry"), PropertyFilter("year", "=", 1969)]), ["odes", "ubik"]),
        ],
        ids=["equal", "list", "unindexed", "range", "and", "in", "not equal", "not in", "or"],
    )
    def test_filter(self, books, condition, expected):
        assert sorted(names(books(condition).fetch())) == expected

    def test_ancestor(self, client, books):
        assert names(books(ancestor=client.key("Shelf", "b"), order=["-rating"]).fetch()) == ["odes", "ubik", "solaris"]

    def test_order(self, books):
        assert names(books(order=["genre", "-year"]).fetch()) == ["odes", "emma", "ubik", "dune", "solaris"]

    def test_projection(self, books):
        found = books(projection=["genre", "year"], order=["year"]).fetch(limit=2)
        assert [dict(book) for book in found] == [{"genre": "romance", "year": 1815}, {"genre": "poetry", "year": 1819}]

    def test_distinct(self, books):
        found = books(projection=["genre"], distinct_on=["genre"]).fetch()
        assert [book["genre"] for book in found] == ["poetry", "romance", "scifi"]

    def test_keys_only(self, client, books):
        query = books(PropertyFilter("genre", "=", "poetry"))
        query.keys_only()
        assert list(query.fetch()) == [entity(client.key("Shelf", "b", "Book", "odes"))]

    def test_offset_and_limit(self, books):
        assert names(books(order=["year"]).fetch(offset=1, limit=2)) == ["odes", "solaris"]
        assert names(books(order=["year"]).fetch(offset=9)) == []

    def test_cursors(self, books):
        query = books(order=["year"])
        pages, cursors = [], [None]
        for _ in range(3):
            page = query.fetch(start_cursor=cursors[-1], limit=2)
            pages.append(names(page))
            cursors.append(page.next_page_token)
        assert pages == [["emma", "odes"], ["solaris", "dune"], ["ubik"]]
        assert cursors[3] is None
        assert names(query.fetch(start_cursor=cursors[1], end_cursor=cursors[2])) == ["solaris", "dune"]

    def test_count_sum_avg(self, client, books):
        query = client.aggregation_query(books(PropertyFilter("genre", "=", "scifi")))
        [row] = query.count(alias="books").sum("rating", alias="stars").avg("year", alias="year").fetch()
        assert {result.alias: result.value for result in row} == {"books": 3, "stars": 11.0, "year": 1965.0}

    def test_result_of_several_batches(self, client):
        client.put_multi([entity(client.key("Row", n), unindexed=["pad"], pad="x" * 5000) for n in range(1, 1501)])
        query = client.query(kind="Row")
        batches = [ids(page) for page in query.fetch().pages]
        assert len(batches) > 1
        assert [n for batch in batches for n in batch] == list(range(1, 1501))
        assert ids(query.fetch(offset=100, limit=1200)) == list(range(101, 1301))
        assert ids(query.fetch(offset=1498)) == [1499, 1500]


class TestTransactions:
    @pytest.fixture
    def counter(self, client):
        key = client.key("Counter", "a")
        client.put(entity(key, n=0))
        return key

    @pytest.mark.parametrize("begin_later", [False, True])
    def test_commit(self, client, counter, begin_later):
        log = entity(client.key("Log"), text="added")
        with client.transaction(begin_later=begin_later):
            client.put_multi([entity(counter, n=client.get(counter)["n"] + 1), log])
        assert client.get(counter)["n"] == 1
        assert client.get(log.key) == log

    def test_rollback(self, client, counter):
        with client.transaction() as transaction:
            client.put(entity(counter, n=client.get(counter)["n"] + 1))
            transaction.rollback()
        assert client.get(counter)["n"] == 0

    def test_retries_lose_no_update(self, client, counter):
        workers, rounds = 4, 5
        # Every first attempt reads before any of them commits, so some must abort.
        all_have_read = threading.Barrier(workers, timeout=30)

        def work(_):
            committed = 0
            for attempt in range(200):
                try:
                    with client.transaction():
                        n = client.get(counter)["n"]
                        if attempt == 0:
                            all_have_read.wait()
                        client.put(entity(counter, n=n + 1))
                except exceptions.Conflict:
                    continue
                committed += 1
                if committed == rounds:
                    return attempt + 1
            pytest.fail("The transaction kept aborting.")

        with ThreadPoolExecutor(workers) as pool:
            attempts = sum(pool.map(work, range(workers)))
        assert client.get(counter)["n"] == workers * rounds
        assert attempts > workers * rounds

    def test_read_only_keeps_its_snapshot(self, client, counter):
        outsider = datastore.Client()
        with client.transaction(read_only=True):
            assert client.get(counter)["n"] == 0
            outsider.put(entity(counter, n=1))
            assert client.get(counter)["n"] == 0
            assert [each["n"] for each in client.query(kind="Counter").fetch()] == [0]
        assert client.get(counter)["n"] == 1

    def test_aborted(self, client, counter):
        """Writing to what a transaction has read aborts the writer if pessimistic, the transaction if optimistic."""
        transaction = client.transaction()
        transaction.begin()
        client.get(counter, transaction=transaction)
        transaction.put(entity(counter, n=1))
        if os.environ["CONCURRENCY_MODE"] == "pessimistic":
            with raises(exceptions.Aborted):
                client.put(entity(counter, n=2))
            transaction.commit()
            assert client.get(counter)["n"] == 1
        else:
            client.put(entity(counter, n=2))
            with raises(exceptions.Aborted):
                transaction.commit()
            assert client.get(counter)["n"] == 2


class TestErrors:
    @staticmethod
    def commit(client, **mutation):
        """The client's put is always an upsert, so an insert or an update goes through the layer beneath it."""
        mode = CommitRequest.Mode.NON_TRANSACTIONAL
        mutations = [Mutation({operation: entity_to_protobuf(value) for operation, value in mutation.items()})]
        client._datastore_api.commit(request={"project_id": client.project, "mode": mode, "mutations": mutations})

    def test_already_exists(self, client):
        key = client.key("Task", "a")
        self.commit(client, insert=entity(key, n=1))
        with raises(exceptions.AlreadyExists, "already exists"):
            self.commit(client, insert=entity(key, n=2))
        assert client.get(key)["n"] == 1

    def test_not_found(self, client):
        with raises(exceptions.NotFound, "no entity to update"):
            self.commit(client, update=entity(client.key("Task", "a")))

    def test_invalid_argument(self, client):
        with raises(exceptions.InvalidArgument, '"résumé" is longer than 1500 bytes'):
            client.put(entity(client.key("Task", "a"), résumé="x" * 1501))
