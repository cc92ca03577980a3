"""Builds and compares entities."""

import math
from datetime import UTC, datetime

from google.cloud import datastore
from google.cloud.datastore.helpers import GeoPoint, entity_to_protobuf
from google.protobuf import text_format


def entity(key, /, unindexed=(), **properties):
    result = datastore.Entity(key, exclude_from_indexes=unindexed)
    result.update(properties)
    return result


def every_type(key):
    """An entity with each type of value at its extremes. The Go and Java tests build the same one."""
    return entity(
        key,
        unindexed=("long_text", "long_blob", "unindexed_list"),
        null=None,
        yes=True,
        no=False,
        integers=[-(2**63), -1, 0, 2**53 + 1, 2**63 - 1],
        doubles=[-math.inf, -0.0, 5e-324, 0.1, 3.0, math.inf, math.nan],
        times=[
            datetime(1, 1, 1, tzinfo=UTC),
            datetime(1969, 12, 31, 23, 59, 59, 999_999, UTC),
            datetime(2024, 2, 29, 12, 30, 45, 123_456, UTC),
            datetime(9999, 12, 31, 23, 59, 59, 999_999, UTC),
        ],
        strings=["", "a\0b", "é日本😀"],
        blobs=[b"", b"\x00\xff\x80"],
        key=datastore.Key("Parent", 2**63 - 1, "Child", "é", project=key.project, namespace="elsewhere"),
        point=GeoPoint(-33.8568, 151.2153),
        nested=entity(None, inner=entity(datastore.Key("Inner", 7, project=key.project), depth=2)),
        mixed=[1, "two", None, 1, entity(None, x=1.5)],
        empty=[],
        long_text="é" * 2000,
        long_blob=b"\xfe" * 2000,
        unindexed_list=["b", "a"],
    )


def exactly(value):
    """An entity as text that, unlike ==, tells 3 from 3.0 and 0.0 from -0.0, and equates NaN with itself."""
    return text_format.MessageToString(entity_to_protobuf(value)._pb)
