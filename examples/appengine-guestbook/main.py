"""A guestbook on App Engine's own libraries. Nothing in it knows of Kindred."""

import os

from flask import Flask, redirect, render_template, request, url_for
from google.appengine.api import datastore_errors, memcache, wrap_wsgi_app
from google.appengine.ext import deferred, ndb

PAGE_SIZE = 10

app = Flask(__name__)
app.wsgi_app = wrap_wsgi_app(app.wsgi_app, use_deferred=True)


class Book(ndb.Model):
    signatures = ndb.IntegerProperty(default=0, indexed=False)


class Greeting(ndb.Model):
    """A child of its book, so that a query by ancestor sees it at once."""

    author = ndb.StringProperty(indexed=False)
    content = ndb.TextProperty()
    date = ndb.DateTimeProperty(auto_now_add=True)


BOOK = ndb.Key(Book, "main")


@app.get("/")
def show():
    book = BOOK.get_async()
    try:
        cursor = ndb.Cursor(urlsafe=request.args.get("after", ""))
        query = Greeting.query(ancestor=BOOK).order(-Greeting.date)
        greetings, cursor, more = query.fetch_page(PAGE_SIZE, start_cursor=cursor)
    except (datastore_errors.BadValueError, datastore_errors.BadRequestError):
        return "That page does not exist.", 404
    return render_template(
        "index.html",
        book=book.get_result() or Book(),
        greetings=greetings,
        after=more and cursor.urlsafe().decode(),
        views=memcache.incr("views", initial_value=0),
    )


@app.post("/sign")
@ndb.transactional
def sign():
    Greeting(parent=BOOK, author=request.form.get("author") or "Anonymous", content=request.form["content"]).put()
    deferred.defer(count_signatures, _transactional=True)
    return redirect(url_for("show"), 303)


@ndb.transactional
def count_signatures():
    """Counts afresh, since a task may run more than once."""
    Book(key=BOOK, signatures=Greeting.query(ancestor=BOOK).count()).put()


if __name__ == "__main__":
    app.run(host="127.0.0.1", port=int(os.environ.get("PORT", "8080")))
