"""Writes with the token `writer`, then shows what the read-only token in KINDRED_TOKEN can do. Prints one line."""

import os

import connection
from google.appengine.api import memcache, taskqueue
from google.appengine.ext import ndb

TICKET = "HTTP_X_APPENGINE_API_TICKET"


class Note(ndb.Model):
    _use_cache = False
    text = ndb.StringProperty()


def outcome(work):
    try:
        return work()
    except Exception as error:  # noqa: BLE001 (whatever is raised is the outcome)
        return type(error).__name__


connection.connect()
limited, os.environ[TICKET] = os.environ[TICKET], "writer@kindred/demo/setup"
key = Note(text="kept").put()
os.environ[TICKET] = limited
attempts = [
    Note(key=key, text="changed").put,
    lambda: key.get().text,
    Note.query().count,
    lambda: memcache.set("a", 1),
    taskqueue.add,
]
print(*map(outcome, attempts))
