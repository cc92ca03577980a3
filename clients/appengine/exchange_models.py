"""App Engine's half of ../legacy-models.test.js. Writes, waits for a line on standard input, and then reads."""

import datetime
import os

import connection
from google.appengine.api import users
from google.appengine.ext import blobstore, db, ndb

TEXT = "Grüße, 京都 🎌"


class Tagged(db.Model):
    note = db.StringProperty()
    category = db.CategoryProperty()
    link = db.LinkProperty()
    email = db.EmailProperty()
    im = db.IMProperty()
    phone = db.PhoneNumberProperty()
    address = db.PostalAddressProperty()
    rating = db.RatingProperty()
    text = db.TextProperty()
    blob = db.BlobProperty()
    short = db.ByteStringProperty()
    hidden = db.ByteStringProperty(indexed=False)
    point = db.GeoPtProperty()
    empty = db.StringListProperty()


class Part(ndb.Model):
    name = ndb.StringProperty()
    size = ndb.IntegerProperty()


class Classic(ndb.Model):
    note = ndb.StringProperty()
    text = ndb.TextProperty()
    packed = ndb.TextProperty(compressed=True)
    json = ndb.JsonProperty()
    upload = ndb.BlobKeyProperty()
    user = ndb.UserProperty()
    day = ndb.DateProperty()
    parts = ndb.StructuredProperty(Part, repeated=True)
    local = ndb.LocalStructuredProperty(Part)
    packed_locals = ndb.LocalStructuredProperty(Part, compressed=True, repeated=True)
    empty = ndb.IntegerProperty(repeated=True)


def tagged(name, note=None):
    return Tagged(
        key_name=name,
        note=note,
        category="tea",
        link="https://example.com/",
        email="ann@example.com",
        im=db.IM("xmpp", "ann@example.com"),
        phone="+81 75",
        address=TEXT,
        rating=97,
        text=TEXT,
        blob=b"\xff",
        short=b"\xfe",
        hidden=b"\xfd",
        point=db.GeoPt(35, 135.75),
    )


def classic(name, note=None):
    return Classic(
        id=name,
        note=note,
        text=TEXT,
        packed=TEXT,
        json={"city": TEXT},
        upload=blobstore.BlobKey("abc"),
        user=users.User("ann@example.com", "example.com", "42"),
        day=datetime.date(2012, 6, 28),
        parts=[Part(name="a"), Part(size=2)],
        local=Part(name=TEXT, size=1),
        packed_locals=[Part(name="b"), Part(size=3)] if name == "python" else [],
    )


connection.connect()
tagged("python").put()
classic("python").put(use_cache=False, use_memcache=False)
print(f"Written to {os.environ['DATASTORE_EMULATOR_HOST']} as {ndb.Key(Classic, 'python').urlsafe().decode()}.")
input()
for name in ["python", "node"]:
    for stored, expected in [
        (db.to_dict(Tagged.get_by_key_name(name)), db.to_dict(tagged(name, "from node"))),
        (Classic.get_by_id(name).to_dict(), classic(name, "from node").to_dict()),
    ]:
        assert stored == expected, (name, stored, expected)
