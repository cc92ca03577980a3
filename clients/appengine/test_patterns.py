"""App Engine's model and its patterns, with what each costs. Needs classic mode."""

import connection
import pytest
from google.appengine.api import datastore_errors, taskqueue
from google.appengine.ext import db, ndb


class Member(ndb.Model):
    email = ndb.StringProperty()
    city = ndb.StringProperty()
    bio = ndb.TextProperty()


class Claim(ndb.Model):
    owner = ndb.KeyProperty(indexed=False)


class Account(ndb.Model):
    balance = ndb.IntegerProperty()


class Post(db.Expando):
    tags = db.StringListProperty()


class Comment(db.Model):
    post = db.ReferenceProperty(Post)
    text = db.StringProperty()


def test_an_expando_takes_and_drops_properties():
    Post(key_name="rated", stars=5).put()
    Post(key_name="null", stars=None).put()
    Post(key_name="unrated").put()
    assert [post.key().name() for post in Post.all().order("stars")] == ["null", "rated"]
    post = Post.get_by_key_name("rated")
    del post.stars
    post.put()
    assert Post.get_by_key_name("rated").dynamic_properties() == []
    assert Post.all().filter("stars =", 5).count() == 0
    assert Post.all().filter("stars =", None).get().key().name() == "null"


def test_a_filter_on_a_list_matches_any_element():
    db.put(
        [Post(key_name="a", tags=["東京", "寿司"]), Post(key_name="b", tags=["東京"]), Post(key_name="c", tags=["x"])]
    )

    def names(query):
        return [post.key().name() for post in query]

    assert names(Post.all().filter("tags =", "東京")) == ["a", "b"]
    assert names(Post.all().filter("tags =", "東京").filter("tags =", "寿司")) == ["a"]
    assert names(Post.all().filter("tags IN", ["寿司", "x"])) == ["a", "c"]


def test_a_reference_can_be_followed_backwards():
    post, other = Post(), Post()
    db.put([post, other])
    db.put([Comment(post=post, text="one"), Comment(post=post, text="two"), Comment(post=other, text="three")])
    assert sorted(comment.text for comment in post.comment_set) == ["one", "two"]
    assert Comment.all().filter("text =", "three").get().post.key() == other.key()


def test_gql_scans_one_index():
    class Sample(db.Expando):
        pass

    rows = [(9, 0, 26), (8, 1, 4), (13, 0, 10), (12, 0, 6), (26, 1, 29), (23, 0, 10)]
    rows += [(13, 1, 13), (18, 1, 25), (23, 0, 10), (10, 1, 27), (27, 0, 29), (22, 1, 6)]
    db.put([Sample(aaa=a, bbb=b, ccc=c) for a, b, c in rows])

    def ask(bbb):
        query = db.GqlQuery("SELECT * FROM Sample WHERE aaa >= 10 AND aaa < 20 AND bbb = :1 ORDER BY aaa, ccc", bbb)
        return [(sample.aaa, sample.bbb, sample.ccc) for sample in query]

    assert ask(0) == [(12, 0, 6), (13, 0, 10)]
    assert ask(1) == [(10, 1, 27), (13, 1, 13), (18, 1, 25)]
    with pytest.raises(datastore_errors.BadRequestError, match="inequality"):
        ndb.gql("SELECT * FROM Member WHERE email > 'a' AND city > 'b'").fetch()


@pytest.mark.usefixtures("uncached")
def test_1_a_get_costs_half_of_a_query(meter):
    Member(id="ann@example.com", email="ann@example.com").put()
    with meter() as by_query:
        assert Member.query(Member.email == "ann@example.com").get()
    with meter() as by_key:
        assert Member.get_by_id("ann@example.com")
    assert (by_query.reads, by_key.reads) == (2, 1)


def test_1_a_failed_put_leaves_no_claim():
    @ndb.transactional(xg=True)
    def register(member):
        if Claim.get_by_id(member.email):
            return False
        Claim(id=member.email, owner=member.key).put()
        member.put()
        return True

    with pytest.raises(datastore_errors.BadRequestError):
        register(Member(id="ann", email="a@example.com", bio="x" * 1_100_000))
    assert register(Member(id="bob", email="a@example.com"))
    assert not register(Member(id="cy", email="a@example.com"))


@pytest.mark.parametrize(("indexed", "insert", "update"), [(0, 2, 1), (1, 4, 5), (2, 6, 9)])
def test_2_each_indexed_property_costs_writes(meter, indexed, insert, update):
    class Pair(ndb.Model):
        a = ndb.IntegerProperty(indexed=indexed >= 1)
        b = ndb.IntegerProperty(indexed=indexed >= 2)

    with meter() as inserting:
        Pair(id=1, a=1, b=1).put()
    with meter() as updating:
        Pair(id=1, a=2, b=2).put()
    with meter() as deleting:
        ndb.Key(Pair, 1).delete()
    assert (inserting.writes, updating.writes, deleting.writes) == (insert, update, insert)


def test_3_a_projection_reads_only_the_index(meter):
    ndb.put_multi([Member(city=["Kyoto", "Nara"][i % 2], bio="long") for i in range(10)])
    with meter() as whole:
        assert len(Member.query().fetch(10)) == 10
    with meter() as projected:
        assert [member.city for member in Member.query().fetch(10, projection=["city"])] == ["Kyoto"] * 5 + ["Nara"] * 5
    assert (whole.reads, whole.small, projected.reads, projected.small) == (11, 0, 1, 10)
    assert [member.city for member in Member.query(projection=["city"], distinct=True)] == ["Kyoto", "Nara"]
    with pytest.raises(datastore_errors.BadRequestError, match="equality"):
        Member.query(Member.city == "Nara").fetch(projection=["city"])


def test_4_a_page_by_cursor_costs_the_same_at_any_depth(meter):
    class Row(db.Model):
        n = db.IntegerProperty()

    db.put([Row(n=n) for n in range(1000)])
    for page, reads in [(2, 21), (100, 1001)]:
        with meter() as used:
            assert Row.all().order("n").fetch(10, offset=(page - 1) * 10)[0].n == (page - 1) * 10
        assert used.reads == reads
    cursor = None
    for page in range(100):
        query = Row.all().order("n").with_cursor(cursor)
        with meter() as used:
            assert query.fetch(10)[0].n == page * 10
        assert used.reads == 11
        cursor = query.cursor()

    keys = Row.all(keys_only=True)
    with meter() as used:
        first = keys.fetch(10)
    assert (used.reads, used.small) == (1, 10)
    assert first + keys.with_cursor(keys.cursor()).fetch(10) == Row.all(keys_only=True).fetch(20)
    with meter() as used:
        assert sum(1 for _ in Row.all()) == 1000
    assert (used.reads, used.calls.count("datastore_v3.Next")) == (1001, 49)
    with meter() as used:
        assert Row.all().count(5000) == 1000
    assert (used.reads, used.small) == (1, 1000)


def test_5_the_request_cache_then_memcache_then_datastore(meter):
    key = Account(balance=1).put()
    ndb.get_context().clear_cache()
    with meter() as cold:
        key.get()
    with meter() as same_request:
        key.get()
    ndb.get_context().clear_cache()
    with meter() as next_request:
        key.get()
    with meter() as in_transaction:
        ndb.transaction(lambda: (key.get(), key.get()))
    assert (cold.reads, cold.calls[0], cold.calls[-1]) == (1, "memcache.Get", "memcache.Set")
    assert (same_request.calls, next_request.calls, next_request.reads) == ([], ["memcache.Get"], 0)
    assert in_transaction.reads == 1

    Account(key=key, balance=2).put()
    ndb.get_context().clear_cache()
    assert key.get().balance == 2


@pytest.mark.usefixtures("uncached")
def test_6_concurrent_puts_become_one_call(meter):
    with meter() as serial:
        for i in range(100):
            Account(balance=i).put()
    with meter() as together:
        ndb.Future.wait_all([Account(balance=i).put_async(max_entity_groups_per_rpc=100) for i in range(100)])
    assert (serial.calls, together.calls) == (["datastore_v3.Put"] * 100, ["datastore_v3.Put"])
    assert (serial.writes, together.writes, Account.query().count()) == (400, 400, 200)


def test_8_a_transaction_and_its_task_are_all_or_nothing(delivered):
    keys = ndb.put_multi([Account(balance=10), Account(balance=0)])

    def transfer(amount):
        payer, payee = ndb.get_multi(keys)
        payer.balance -= amount
        payee.balance += amount
        ndb.put_multi([payer, payee])
        taskqueue.add(url="/flaky", params={"amount": amount}, transactional=True)
        if payer.balance < 0:
            raise ndb.Rollback

    with pytest.raises(datastore_errors.BadRequestError, match="xg=True"):
        ndb.transaction(lambda: transfer(1))
    ndb.transaction(lambda: transfer(99), xg=True)
    ndb.transaction(lambda: transfer(3), xg=True)
    assert [account.balance for account in ndb.get_multi(keys, use_cache=False)] == [7, 3]
    attempts = [delivered(), delivered()]
    assert [(task.body, task.headers["X-AppEngine-TaskRetryCount"]) for task in attempts] == [
        (b"amount=3", "0"),
        (b"amount=3", "1"),
    ]


def test_9_a_transaction_does_not_read_its_own_writes():
    key = Account(balance=1).put()

    @ndb.transactional
    def change():
        Account(key=key, balance=2).put()
        cached = key.get().balance
        return cached, key.get(use_cache=False).balance, Account.query(ancestor=key).get(use_cache=False).balance

    assert change() == (2, 1, 1)
    assert key.get(use_cache=False).balance == 2


@pytest.mark.usefixtures("uncached")
def test_10_a_global_query_can_be_stale():
    old = Member(id="old", city="Kyoto").put()
    connection.post("/kindred/writes:hold")
    try:
        Member(key=old, city="Nara").put()
        new = Member(id="new", city="Kyoto").put()
        in_kyoto = Member.query(Member.city == "Kyoto")
        assert [(member.key, member.city) for member in in_kyoto] == [(old, "Kyoto")]
        assert new.get(read_policy=ndb.EVENTUAL_CONSISTENCY) is None
        assert Member.query(ancestor=new).fetch(read_policy=ndb.EVENTUAL_CONSISTENCY) == []
        assert [(member.key, member.city) for member in ndb.get_multi(in_kyoto.fetch(keys_only=True))] == [
            (old, "Nara")
        ]
        assert Member.query(ancestor=new).get().city == "Kyoto"
    finally:
        connection.post("/kindred/writes:release")
