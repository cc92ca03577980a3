"""Connects App Engine's library to the server that `kindred exec` started, as a script outside a request has to."""

import os
import re
import urllib.request

from google.appengine.api import apiproxy_stub_map
from google.appengine.runtime import default_api_stub

assert os.environ.get("API_HOST") == "127.0.0.1", "Without API_HOST the library calls Google. Use kindred exec."


class Stub(default_api_stub.DefaultApiStub):
    """The library's own stub, which also keeps the bill that comes with each reply."""

    def __init__(self):
        super().__init__()
        self.bills = []
        send = self.http.request

        def request(**arguments):
            reply = send(**arguments)
            bill = re.match(r"classic;reads=(\d+);writes=(\d+);small=(\d+)", reply.headers.get("kindred-billing", ""))
            if bill:
                self.bills.append([int(count) for count in bill.groups()])
            return reply

        self.http.request = request


def connect():
    """Sends this thread's calls to Kindred."""
    stub = Stub()
    apiproxy_stub_map.apiproxy = apiproxy_stub_map.APIProxyStubMap()
    default_api_stub.Register(stub)
    stub.SetUseRequestSecurityTicketForThread(True)
    return stub


def post(path):
    """Calls one of the server's own controls."""
    urllib.request.urlopen(os.environ["DATASTORE_HOST"] + path, data=b"").close()
