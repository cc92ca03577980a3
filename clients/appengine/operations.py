"""Random operations on App Engine's services. Each gives a description of itself, and a function that does it.

They keep clear of where Google's stub departs from its own documentation: a list is never sorted or ranged over in a query
that is paged or projected, or has an equality on it too, and no sort follows one on the key.
"""

import datetime
import itertools

from google.appengine.api import datastore, datastore_types, memcache, namespace_manager, taskqueue, users
from google.appengine.datastore.datastore_query import Cursor
from google.appengine.ext import db, ndb
from google.appengine.ext.ndb import metadata

KINDS = ["A", "B"]
SCALARS = ["x", "y", "z"]


class A(ndb.Expando):
    pass


class B(ndb.Expando):
    pass


class Leaf(ndb.Model):
    n = ndb.IntegerProperty()
    note = ndb.TextProperty()


class Branch(ndb.Model):
    name = ndb.StringProperty()
    leaf = ndb.StructuredProperty(Leaf)


class Tree(ndb.Model):
    trunk = ndb.StructuredProperty(Branch)
    branches = ndb.StructuredProperty(Branch, repeated=True)
    roots = ndb.LocalStructuredProperty(Branch, repeated=True, compressed=True)
    seed = ndb.LocalStructuredProperty(Leaf, keep_keys=True)
    rings = ndb.IntegerProperty(repeated=True, write_empty_list=True)


def plain(value):
    """What can be compared between runs, with the type of each value."""
    if isinstance(value, ndb.Model):
        return plain([value.key, value.to_dict()])
    if isinstance(value, datastore.Entity):
        return plain([value.key(), dict(value), sorted(value.unindexed_properties())])
    if isinstance(value, datastore_types.EmbeddedEntity):
        # Kindred keeps the entity, not its bytes, which may come back in another order.
        inner = datastore.Entity.FromPb(bytes(value))
        return ["embedded", inner.key().id_or_name(), plain(dict(inner)), sorted(inner.unindexed_properties())]
    if isinstance(value, dict):
        return sorted((name, plain(inner)) for name, inner in value.items())
    if isinstance(value, list | tuple):
        return [plain(inner) for inner in value]
    # The stub makes up an id for each user.
    return f"{type(value).__name__} {value.email() if isinstance(value, users.User) else repr(value)}"


class Operations:
    def __init__(self, random):
        self.random = random
        self.pick = random.choice
        self.cache = memcache.Client()
        self.writes = itertools.count()

    def next(self):
        weights = {
            self.put: 8,
            self.put_typed: 1,
            self.put_tree: 2,
            self.put_embedded: 1,
            self.query_trees: 3,
            self.get: 3,
            self.delete: 1,
            self.allocate: 1,
            self.namespace: 0.3,
            self.query: 10,
            self.pages: 4,
            self.between_cursors: 2,
            self.gql: 1,
            self.kindless: 1,
            self.metadata: 1,
            self.transaction: 5,
            self.db_transaction: 2,
            self.memcache: 12,
            self.tasks: 4,
        }
        return self.random.choices(list(weights), list(weights.values()))[0]()

    def chance(self, probability):
        return self.random.random() < probability

    def some(self, make, most):
        return [make() for _ in range(self.random.randint(1, most))]

    def key(self, kind=None):
        parent = self.pick([(), (), ("A", 9001), ("A", "a")])
        return ndb.Key(*parent, kind or self.pick(KINDS), self.pick([9001, 9002, 9003, "a", "b", "é"]))

    def value(self):
        if self.chance(0.75):
            return self.random.randint(0, 3)
        when, point = datetime.datetime(2012, 6, 28), ndb.GeoPt(1, -2)
        return self.pick([None, True, False, -1, 2**62, 0.5, -1.5, "", "a", "é", when, point, ndb.Key("A", "k")])

    def entity(self):
        key = self.key()
        values = {name: self.value() for name in SCALARS if self.chance(0.9)}
        if self.chance(0.7):
            values["list"] = [value for value in self.some(self.value, 3) if value is not None] or [0]
        place = {"key": key} if self.chance(0.85) else {"parent": key.parent()}
        return {"A": A, "B": B}[key.kind()](**place, **values)

    def put(self):
        entities = self.some(self.entity, 6)
        return ("put", plain(entities)), lambda: ndb.put_multi(entities)

    def put_typed(self):
        types = datastore_types
        values = [types.Text("t" * 2000), types.Blob(b"\xff"), types.ByteString(b"\xfe"), types.ByteString(b"ok")]
        values += [types.Email("a@b.c"), types.Link("http://a.example/"), types.Rating(7), types.Category("c")]
        values += [types.PhoneNumber("1"), types.PostalAddress("p"), types.IM("xmpp", "a@b.c"), types.BlobKey("k")]
        values += [users.User("a@b.c", "b.c"), datetime.datetime(1, 1, 1), float("inf"), types.GeoPt(-90, 180), None]
        entity = datastore.Entity("T", name="t", unindexed_properties=["b"])
        entity.update({name: self.pick(values) for name in "abc"})
        entity["d"] = self.some(lambda: self.pick(values), 3)
        return ("put_typed", plain(dict(entity))), lambda: datastore.Get(datastore.Put(entity))

    def leaf(self, **place):
        return self.pick([None, Leaf(**place), Leaf(**place, n=self.random.randint(0, 2), note="é")])

    def branch(self):
        return Branch(name=self.pick([None, "a", "b"]), leaf=self.leaf())

    def put_tree(self):
        """Structures of every sort, with lists that are often empty."""
        tree = Tree(id=self.random.randint(1, 6), trunk=self.pick([None, self.branch()]), seed=self.leaf(id="seed"))
        tree.branches, tree.roots = self.some(self.branch, 4)[1:], self.some(self.branch, 2)[1:]
        tree.rings = self.some(lambda: self.random.randint(0, 2), 3)[1:]
        return ("put_tree", plain(tree)), lambda: tree.put().get(use_memcache=False)

    def embedded(self, depth):
        entity = datastore.Entity("E", name=self.pick([None, "e"]), unindexed_properties=["b"])
        for name in self.random.sample("abc", self.random.randint(0, 3)):
            # An empty list cannot be unindexed in Datastore v1, and so not in Kindred.
            values = [self.stored, lambda: self.some(self.stored, 2)] + [list] * (name != "b")
            if depth > 0:
                values += [lambda: datastore_types.EmbeddedEntity(self.embedded(depth - 1).ToPb())] * 2
            entity[name] = self.pick(values)()
        return entity

    def put_embedded(self):
        entity = self.embedded(2)
        return ("put_embedded", plain(dict(entity))), lambda: datastore.Get(datastore.Put(entity))

    def query_trees(self):
        n = self.random.randint(0, 2)
        rings = ndb.GenericProperty("rings")
        query = self.pick(
            [
                Tree.query(Tree.trunk.leaf.n == n),
                Tree.query(Tree.branches.leaf.n >= n),
                Tree.query(Tree.branches == Branch(name="a"), Tree.branches.leaf.n == n),
                Tree.query(Tree.trunk == None),
                Tree.query(projection=[Tree.branches.name]),
                Tree.query(rings == None),
                Tree.query(rings < n),
                Tree.query().order(self.pick([rings, -rings])),
                Tree.query(projection=["rings"]),
            ]
        )
        return ("query_trees", query), query.fetch

    def get(self):
        keys, cached = self.some(self.key, 5), self.chance(0.5)
        return ("get", keys), lambda: ndb.get_multi(keys, use_memcache=cached)

    def delete(self):
        keys = self.some(self.key, 3)
        return ("delete", keys), lambda: ndb.delete_multi(keys)

    def allocate(self):
        amount = self.pick([{"size": self.random.randint(1, 9)}, {"max": self.random.randint(1, 300)}])
        return ("allocate", amount), lambda: A.allocate_ids(**amount)

    def namespace(self):
        name = self.pick(["", "", "other"])
        return ("namespace", name), lambda: namespace_manager.set_namespace(name)

    def question(self, sortable):
        """A query that is mostly valid, and the names that it has equalities on."""
        ranged = self.pick([*sortable, "__key__"]) if self.chance(0.4) else None
        equal = self.random.sample([name for name in [*SCALARS, "list"] if name != ranged], self.pick([0, 0, 1, 1, 2]))
        kind = self.pick(KINDS)
        filters = [ndb.FilterNode(name, "=", self.stored()) for name in equal]
        for operator in self.random.sample(["<", "<=", ">", ">="], self.pick([1, 1, 2])) if ranged else []:
            filters.append(ndb.FilterNode(ranged, operator, self.key(kind) if ranged == "__key__" else self.stored()))
        if self.chance(0.03):
            filters.append(ndb.FilterNode("z", ">", 0))
        names = self.random.sample([name for name in sortable if name != ranged], self.pick([0, 0, 1, 2]))
        if ranged and self.chance(0.95):
            names = [ranged] + ([] if ranged == "__key__" else names)
        query = ndb.Query(kind=kind, ancestor=ndb.Key("A", 9001) if self.chance(0.25) else None).filter(*filters)
        return query, equal, [(name, self.chance(0.4)) for name in names]

    def stored(self):
        value = self.value()
        return value.to_old_key() if isinstance(value, ndb.Key) else value

    def query(self):
        shape = self.pick(["whole", "whole", "keys", "count", "projection", "distinct", "several"])
        query, _, order = self.question(
            SCALARS if shape in ("projection", "distinct", "several") else [*SCALARS, "list"]
        )
        options = {"limit": self.pick([None, None, 0, 1, 3, 50]), "offset": self.pick([0, 0, 1, 4])}
        options["batch_size"] = self.pick([1, 2, 100])
        if shape == "several":
            operator, operand = self.pick([("in", [0, 1, 3]), ("!=", 1)])
            query = query.filter(ndb.FilterNode("y", operator, operand))
        query = ordered(query, order)
        if shape == "count":
            return ("count", query, options), lambda: query.count(options["limit"])
        if shape in ("projection", "distinct"):
            names = self.random.sample([*SCALARS, "list"], self.pick([1, 2]))
            parts = {"kind": query.kind, "ancestor": query.ancestor, "filters": query.filters, "orders": query.orders}
            query = ndb.Query(**parts, projection=names, group_by=names if shape == "distinct" else None)
        return ("query", query, options), lambda: query.fetch(**options, keys_only=shape == "keys" or None)

    def pages(self):
        base, _, order = self.question(SCALARS)
        if "__key__" not in dict(order):
            order.append(("__key__", self.chance(0.2)))
        if self.chance(0.2):
            base = base.filter(ndb.FilterNode("list", "in", [0, 1]))
        query, reverse = ordered(base, order), ordered(base, [(name, not down) for name, down in order])
        size, offset = self.random.randint(1, 4), self.pick([0, 2])

        def run():
            seen, cursors, more = [], [None], True
            while more and len(cursors) < 5:
                page, cursor, more = query.fetch_page(size, start_cursor=cursors[-1])
                seen.append((page, more))
                cursors.append(cursor and Cursor(urlsafe=cursor.urlsafe()))
            if cursors[-1]:
                seen.append(query.fetch(start_cursor=cursors[1], end_cursor=cursors[-1], keys_only=True))
                seen.append(reverse.fetch(size, start_cursor=cursors[-1]))
            results = query.iter(produce_cursors=True, offset=offset, batch_size=size)
            for entity in itertools.islice(results, 3):
                around = [
                    query.get(start_cursor=cursor) for cursor in (results.cursor_before(), results.cursor_after())
                ]
                seen.append((entity, around))
            return seen

        return ("pages", query, size, offset), run

    def between_cursors(self):
        """The cursors may be equal or out of order, and the data may change after they are made."""
        base, _, order = self.question(SCALARS)
        query, change = ordered(base, order), self.pick([self.put, self.delete])()
        offsets, in_transaction = [self.random.randint(1, 5) for _ in "ab"], self.chance(0.5)
        options = {"limit": self.pick([None, 1, 3]), "offset": self.pick([0, 0, 2]), "batch_size": self.pick([1, 100])}

        def run():
            start, end = (query.fetch_page(size)[1] for size in offsets)
            change[1]()

            def read():
                found = [query.fetch(start_cursor=cursor, end_cursor=end, **options) for cursor in (None, start)]
                return found, query.count(end_cursor=end), query.fetch_page(2, start_cursor=start, end_cursor=end)[::2]

            return ndb.transaction(read) if in_transaction and query.ancestor else read()

        return ("between_cursors", query, offsets, change[0], options), run

    def gql(self):
        where = self.pick(["x = 1", "x > 0 ORDER BY x DESC", "list IN (0, 2)", "y != 2", "ANCESTOR IS KEY('A', 9001)"])
        text = f"SELECT __key__ FROM {self.pick(KINDS)} WHERE {where} LIMIT {self.pick(['5', '2, 30'])}"
        return ("gql", text), lambda: list(db.GqlQuery(text))

    def kindless(self):
        query = ndb.Query(ancestor=self.pick([None, ndb.Key("A", "a")]))
        query = query.filter(self.pick([ndb.Model._key > self.key()] * 5 + [ndb.FilterNode("x", "=", 1)]))
        return ("kindless", query), lambda: query.fetch(keys_only=True)

    def metadata(self):
        kind = self.pick(KINDS)

        # Kinds are not listed, since the stub counts one that has only been queried.
        def run():
            representations = metadata.get_representations_of_kind(kind)
            return {name: sorted(types) for name, types in representations.items()}

        return ("metadata", kind), run

    def transaction(self):
        options = {"xg": self.chance(0.6), "retries": self.pick([0, 1])}
        steps = self.some(self.transaction_step, 4)
        if self.chance(0.15):
            steps.append((("rollback",), rollback))

        def work():
            return [run() for _, run in steps]

        return ("transaction", options, [what for what, _ in steps]), lambda: ndb.transaction(work, **options)

    def transaction_step(self):
        key, entity, count = self.key(), self.entity(), self.pick([1, 3, 6])
        entity.key = self.key(entity._get_kind())
        query = A.query(ancestor=self.pick([key.root()] * 9 + [None]))

        def enqueue():
            return len(taskqueue.Queue("held").add([taskqueue.Task() for _ in range(count)], transactional=True))

        def interfere():
            found = key.get()
            ndb.non_transactional(lambda: B(parent=key.root(), id="outsider", n=next(self.writes)).put())()
            return found

        return self.pick(
            [
                (("get", key), key.get),
                (("put", plain(entity)), entity.put),
                (("put", plain(entity)), entity.put),
                (("put new", key), lambda: B(parent=key.parent(), x=1).put()),
                (("delete", key), key.delete),
                (("get_or_insert", key), lambda: A.get_or_insert("once", parent=key.parent(), x=2)),
                (("query", query), query.fetch),
                (("enqueue", count), enqueue),
                (("interfere", key), interfere),
            ]
        )

    def db_transaction(self):
        keys = [key.to_old_key() for key in self.some(self.key, 2)]
        run = self.pick([datastore.RunInTransactionOptions, datastore.RunInReadOnlyTransactionOptions])
        options, deletes = db.create_transaction_options(xg=self.chance(0.5)), self.chance(0.4)

        def work():
            found = datastore.Get(keys)
            if deletes:
                datastore.Delete(keys[0])
            return found

        return (run.__name__, options, keys, deletes), lambda: run(options, work)

    def memcache(self):
        key, keys = self.pick("abc"), self.random.sample("abcd", 3)
        value = self.pick([0, 5, 2**64 - 1, -1, "7", "é", b"\xff", True, None, {"a": [1]}, b"x" * 1_000_001])
        time = self.pick([0, 0, 3600, 4_000_000_000, 1_000_000_000])
        delta, initial = self.pick([0, 1, 9]), self.pick([None, 3])
        method, *arguments = self.pick(
            [
                *[(method, key) for method in ["get", "gets", "gets", "delete"]],
                *[(method, key, value, time) for method in ["set", "add", "replace", "cas", "cas"]],
                *[(method, dict.fromkeys(keys, value)) for method in ["set_multi", "add_multi", "replace_multi"]],
                *[(method, keys) for method in ["get_multi", "delete_multi"]],
                ("delete", key, 3600),
                ("incr", key, delta),
                ("decr", key, delta),
                ("offset_multi", dict(zip(keys, [-delta, delta, 1], strict=True))),
            ]
        )
        options = {"namespace": self.pick([None, None, "n"])}
        if method in ("incr", "decr", "offset_multi"):
            options["initial_value"] = initial
        if self.chance(0.01):
            return ("flush_all",), self.cache.flush_all

        def run():
            # The stub lets a swap succeed although an increment has come between.
            if "initial_value" in options:
                self.cache.cas_reset()
            return getattr(self.cache, method)(*arguments, **options)

        return ("memcache", method, str(arguments)[:100], options), run

    def tasks(self):
        queue = taskqueue.Queue(self.pick(["held"] * 9 + ["undeclared"]))
        names = self.random.sample(range(30), self.random.randint(1, 3))
        tasks = [taskqueue.Task(name=self.pick([f"t{n}", f"t{n}", None]), countdown=600) for n in names]
        named = [taskqueue.Task(name=f"t{n}") for n in names]

        def add():
            try:
                queue.add(tasks)
            except (taskqueue.TaskAlreadyExistsError, taskqueue.TombstonedTaskError) as error:
                return type(error).__name__, [task.was_enqueued for task in tasks]

        def delete():
            return [task.was_deleted for task in queue.delete_tasks(named)]

        def count():
            statistics = queue.fetch_statistics()
            return statistics.tasks, statistics.oldest_eta_usec is None

        action = self.pick([add, add, add, delete, count, count])
        return (action.__name__, queue.name, names), action


def ordered(query, order):
    fields = [(ndb.Model._key if name == "__key__" else ndb.GenericProperty(name), down) for name, down in order]
    return query.order(*(-field if down else field for field, down in fields))


def rollback():
    raise ndb.Rollback
