"""Cloud NDB's half of ../models.test.js, which declares the same models in TypeScript and runs these tests one by one."""

import datetime
import os

import pytest
from google.cloud import ndb
from google.cloud.ndb import polymodel

TEXT = "Grüße, 京都 🎌"
MOMENT = datetime.datetime(2024, 2, 29, 23, 59, 58, 123000)
ALL_BYTES = bytes(range(256))
DOCUMENT = {"city": TEXT, "sizes": [1, 2.5, None, True], "empty": {}}


class Scalars(ndb.Model):
    note = ndb.StringProperty()
    boolean = ndb.BooleanProperty()
    integer = ndb.IntegerProperty()
    large = ndb.IntegerProperty()
    whole_float = ndb.FloatProperty()
    string = ndb.StringProperty()
    text = ndb.TextProperty()
    blob = ndb.BlobProperty()
    short_blob = ndb.BlobProperty(indexed=True)
    json = ndb.JsonProperty()
    pickle = ndb.PickleProperty()
    packed_text = ndb.TextProperty(compressed=True)
    packed_blob = ndb.BlobProperty(compressed=True)
    packed_json = ndb.JsonProperty(compressed=True)
    moment = ndb.DateTimeProperty()
    ancient = ndb.DateTimeProperty()
    date = ndb.DateProperty()
    time = ndb.TimeProperty()
    reference = ndb.KeyProperty()
    point = ndb.GeoPtProperty()
    user = ndb.UserProperty()
    generic = ndb.GenericProperty()
    choice = ndb.StringProperty(choices=["red", "green"])
    renamed = ndb.StringProperty(name="r")
    unset = ndb.StringProperty()
    unset_text = ndb.TextProperty()
    shout = ndb.ComputedProperty(lambda self: self.choice.upper())


class Lists(ndb.Model):
    note = ndb.StringProperty()
    strings = ndb.StringProperty(repeated=True)
    floats = ndb.FloatProperty(repeated=True)
    texts = ndb.TextProperty(repeated=True)
    packed = ndb.BlobProperty(compressed=True, repeated=True)
    jsons = ndb.JsonProperty(repeated=True)
    dates = ndb.DateProperty(repeated=True)
    references = ndb.KeyProperty(repeated=True)
    generics = ndb.GenericProperty(repeated=True)
    empty = ndb.IntegerProperty(repeated=True)


class Position(ndb.Model):
    floor = ndb.IntegerProperty()


class Address(ndb.Model):
    zip = ndb.StringProperty()
    directions = ndb.TextProperty()
    plan = ndb.BlobProperty(compressed=True)
    position = ndb.StructuredProperty(Position)


class Tagged(ndb.Model):
    tags = ndb.StringProperty(repeated=True)


class Structures(ndb.Model):
    note = ndb.StringProperty()
    home = ndb.StructuredProperty(Address)
    unset = ndb.StructuredProperty(Address)
    others = ndb.StructuredProperty(Address, repeated=True)
    empty = ndb.StructuredProperty(Address, repeated=True)
    tagged = ndb.StructuredProperty(Tagged)


class Locals(ndb.Model):
    note = ndb.StringProperty()
    one = ndb.LocalStructuredProperty(Address)
    unset = ndb.LocalStructuredProperty(Address)
    many = ndb.LocalStructuredProperty(Address, repeated=True)
    packed = ndb.LocalStructuredProperty(Address, compressed=True)
    packed_many = ndb.LocalStructuredProperty(Tagged, compressed=True, repeated=True)


class Pet(polymodel.PolyModel):
    note = ndb.StringProperty()


class Cat(Pet):
    lives = ndb.IntegerProperty()


class Lion(Cat):
    mane = ndb.BooleanProperty()


class Loose(ndb.Expando):
    note = ndb.StringProperty()


class Partial(ndb.Model):
    """TypeScript declares only `note`, and `precise`, whose microseconds a Date cannot hold."""

    note = ndb.StringProperty()
    precise = ndb.DateTimeProperty()
    packed = ndb.TextProperty(compressed=True)
    others = ndb.StructuredProperty(Address, repeated=True)
    user = ndb.UserProperty()


def reference():
    return ndb.Key("Shelf", TEXT, "Book", 2**63 - 1)


def home():
    return Address(zip="604", directions=TEXT, plan=ALL_BYTES, position=Position(floor=3))


def sparse():
    return Address(zip=None, directions="left", plan=b"x", position=Position(floor=-1))


def samples(name):
    user = ndb.User(email="ann@example.com", _auth_domain="example.com", _user_id="42")
    return [
        Scalars(
            id=name,
            boolean=False,
            integer=-(2**53) + 1,
            large=-(2**63),
            whole_float=1.0,
            string=TEXT,
            text=TEXT * 200,
            blob=ALL_BYTES * 10,
            short_blob=ALL_BYTES,
            json=DOCUMENT,
            pickle=(1, 2),
            packed_text=TEXT * 200,
            packed_blob=ALL_BYTES,
            packed_json=DOCUMENT,
            moment=MOMENT,
            ancient=datetime.datetime(1, 1, 1),
            date=datetime.date(1969, 12, 31),
            time=datetime.time(9, 30, 20, 123456),
            reference=reference(),
            point=ndb.GeoPt(35.0, -135.75),
            user=user,
            generic=2.5,
            choice="green",
            renamed="short",
        ),
        Lists(
            id=name,
            strings=["b", "", TEXT, "b"],
            floats=[0.0, float("inf"), -1.5],
            texts=[TEXT * 200, ""],
            packed=[ALL_BYTES, b"x"],
            jsons=[DOCUMENT, [1], "s"],
            dates=[datetime.date(2024, 2, 29)],
            references=[reference(), ndb.Key("Shelf", 1)],
            generics=[1, 1.5, "s", True, b"\xff"],
        ),
        Structures(id=name, home=home(), others=[sparse(), home()], tagged=Tagged(tags=["a", "b"])),
        Locals(id=name, one=home(), many=[sparse(), home()], packed=home(), packed_many=[Tagged(tags=["a"]), Tagged()]),
        Lion(id=name, lives=9, mane=True),
        Loose(
            id=name,
            count=7,
            ratio=0.5,
            word=TEXT,
            mixed=[1, "a"],
            size={"width": 2, "unit": "m"},
        ),
    ]


@pytest.fixture(autouse=True)
def context():
    legacy_data = os.environ["LEGACY_DATA"] == "true"
    with ndb.Client(namespace="shop").context(legacy_data=legacy_data, cache_policy=False):
        yield


def partial():
    user = ndb.User(email="bob@example.com", _auth_domain="example.com")
    precise = MOMENT.replace(microsecond=123456)
    return Partial(id="python", precise=precise, packed=TEXT, others=[home(), sparse()], user=user)


def test_write():
    ndb.put_multi([*samples("python"), partial()])
    # NDB writes these two dynamic values, but does not read them back as they were.
    Loose(id="urlsafe", note=reference().urlsafe().decode(), nothing=None, reference=reference()).put()


@pytest.mark.parametrize("name", ["node", "python"])
def test_read(name):
    """What TypeScript wrote anew, and what it changed one field of."""
    for sample in [*samples(name), *([partial()] if name == "python" else [])]:
        sample.note = "from node"
        stored = sample.key.get()
        assert type(stored) is type(sample)
        assert stored.to_dict() == sample.to_dict()
    assert type(Scalars.get_by_id(name).whole_float) is float


def test_read_by_query():
    for query in [
        Scalars.query(Scalars.whole_float == 1.0, Scalars.string == TEXT, Scalars.shout == "GREEN"),
        Scalars.query(Scalars.moment == MOMENT, Scalars.date == datetime.date(1969, 12, 31)),
        Scalars.query(Scalars.reference == reference(), Scalars.short_blob == ALL_BYTES),
        Scalars.query(Scalars.unset == None),
        Lists.query(Lists.strings == TEXT),
        Structures.query(Structures.home.zip == "604", ndb.FilterNode("others.position.floor", "=", -1)),
        Cat.query(Cat.lives == 9),
        Loose.query(ndb.GenericProperty("count") == 7),
    ]:
        assert [key.id() for key in query.fetch(keys_only=True)] == ["node", "python"], query
