"""Exports, judged by other people's code: App Engine's SDK for the managed format, and DuckDB for BigQuery's."""

import json
import math
import os
import subprocess
import zlib
from datetime import UTC, datetime
from types import SimpleNamespace

import duckdb
import pytest
from google.appengine.datastore import datastore_pbs, entity_bytes_pb2
from google.cloud import datastore
from google.cloud.datastore.helpers import GeoPoint, entity_from_protobuf, entity_to_protobuf
from google.cloud.datastore_v1.types import Entity
from google.protobuf import json_format, text_format

from entities import entity, every_type, exactly

BLOCK_BYTES = 32768


def kindred(*args):
    subprocess.run([*json.loads(os.environ["KINDRED_COMMAND"]), *map(str, args)], check=True)


def masked_crc32c(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = (crc >> 1) ^ (0x82F63B78 * (crc & 1))
    crc ^= 0xFFFFFFFF
    return (((crc >> 15) | (crc << 17)) + 0xA282EAD8) % 2**32


def read_log(path):
    data, record = path.read_bytes(), b""
    for start in range(0, len(data), BLOCK_BYTES):
        block = data[start : start + BLOCK_BYTES]
        while len(block) >= 7:
            end = 7 + int.from_bytes(block[4:6], "little")
            assert int.from_bytes(block[:4], "little") == masked_crc32c(block[6:end])
            record += block[7:end]
            if block[6] in (1, 4):
                yield record
                record = b""
            block = block[end:]


def write_log(path, record):
    body = b"\x01" + record
    path.write_bytes(masked_crc32c(body).to_bytes(4, "little") + len(record).to_bytes(2, "little") + body)


@pytest.fixture
def converter(monkeypatch):
    """The SDK's converter. It wants three things of a package that is long gone."""
    helper = SimpleNamespace(
        micros_to_timestamp=lambda micros, timestamp: timestamp.FromMicroseconds(micros),
        micros_from_timestamp=lambda timestamp: timestamp.ToMicroseconds(),
    )
    monkeypatch.setattr(datastore_pbs, "googledatastore", SimpleNamespace(NULL_VALUE=0, helper=helper), raising=False)
    return datastore_pbs.get_entity_converter(datastore_pbs.IdResolver([f"s~{datastore.Client().project}"]))


def sample(client):
    """Every type, and the meanings that App Engine's property types leave behind."""
    message = entity_to_protobuf(every_type(client.key("Parent", "é", "Sample", 2**63 - 1)))._pb
    unindexed = {"excludeFromIndexes": True}
    user = {name: {"stringValue": name, **unindexed} for name in ("email", "auth_domain", "user_id")}
    meanings = {
        "text": {"stringValue": "t", "meaning": 15, **unindexed},
        "rating": {"integerValue": 99, "meaning": 13},
        "far": {"integerValue": 2**62, "meaning": 7},
        "bare_point": {"geoPointValue": {"latitude": 1.5, "longitude": 2}, "meaning": 23},
        "user": {"entityValue": {"properties": user}, "meaning": 20},
    }
    for name, value in meanings.items():
        json_format.ParseDict(value, message.properties[name])
    zipped = message.properties["zipped"]
    zipped.blob_value, zipped.meaning, zipped.exclude_from_indexes = zlib.compress(b"z"), 22, True
    return message


def as_text(message):
    """The SDK gives a keyless embedded entity a blank key."""
    lines = text_format.MessageToString(message).splitlines()
    blank = {i for i in range(len(lines) - 1) if [line.strip() for line in lines[i : i + 2]] == ["key {", "}"]}
    return [line for i, line in enumerate(lines) if i not in blank and i - 1 not in blank]


def test_the_sdk_reads_our_export(client, namespace, converter, tmp_path):
    written = sample(client)
    written.properties["spans_blocks"].blob_value = bytes(range(256)) * 300
    written.properties["spans_blocks"].exclude_from_indexes = True
    client.put(entity_from_protobuf(written))
    kindred("export", tmp_path / "out", "--namespace", namespace)

    [record] = read_log(tmp_path / "out" / f"namespace_{namespace}" / "all_kinds" / "output-0")
    proto = entity_bytes_pb2.EntityProto.FromString(record)
    assert proto.IsInitialized()
    assert list(proto.entity_group.element) == [proto.key.path.element[0]]
    converted = Entity.pb()()
    converter.v3_to_v1_entity(proto, converted)
    assert as_text(converted) == as_text(written)


def test_we_read_what_the_sdk_converts(client, converter, tmp_path):
    written = sample(client)
    proto = entity_bytes_pb2.EntityProto()
    converter.v1_to_v3_entity(written, proto)
    write_log(tmp_path / "output-0", proto.SerializePartialToString())
    kindred("import", tmp_path / "output-0")
    expected = entity_from_protobuf(written)
    assert exactly(client.get(expected.key)) == exactly(expected)


DUCKDB_TYPES = {
    "STRING": "VARCHAR",
    "INTEGER": "BIGINT",
    "FLOAT": "DOUBLE",
    "BOOLEAN": "BOOLEAN",
    "TIMESTAMP": "TIMESTAMP",
    "BYTES": "VARCHAR",
}


def duckdb_type(field):
    members = ", ".join(f'"{inner["name"]}" {duckdb_type(inner)}' for inner in field.get("fields", []))
    single = f"STRUCT({members})" if field["type"] == "RECORD" else DUCKDB_TYPES[field["type"]]
    return single + "[]" * (field["mode"] == "REPEATED")


def connect():
    return duckdb.connect(config={"autoinstall_known_extensions": False})


def test_duckdb_reads_every_type_with_the_schema(client, namespace, tmp_path):
    written = every_type(client.key("Sample", 2**63 - 1))
    client.put_multi([written, entity(client.key("Sample", "second"), yes="now a string", **{"a.b": 1})])
    kindred("export", tmp_path, "--format", "bigquery", "--namespace", namespace)

    columns = {field["name"]: duckdb_type(field) for field in json.loads((tmp_path / "Sample.schema.json").read_text())}
    query = "SELECT *, list_transform(blobs, lambda b: from_base64(b)) AS decoded FROM read_json(?, columns = ?)"
    result = connect().execute(query, [str(tmp_path / "Sample.json"), columns])
    first, second = [dict(zip([c[0] for c in result.description], row, strict=True)) for row in result.fetchall()]

    for name in ("null", "no", "integers", "strings", "long_text", "empty", "unindexed_list"):
        assert first[name] == written[name], name
    assert repr(first["doubles"]) == repr(written["doubles"])
    assert [time.replace(tzinfo=UTC) for time in first["times"]] == written["times"]
    assert first["decoded"] == written["blobs"]
    assert first["point"] == {"lat": -33.8568, "long": 151.2153}
    assert (first["__key__"]["id"], second["__key__"]["name"]) == (2**63 - 1, "second")
    assert (first["key"]["path"], first["key"]["namespace"]) == (f'"Parent", {2**63 - 1}, "Child", "é"', "elsewhere")
    assert (first["nested"]["inner"]["depth"], first["nested"]["inner"]["__key__"]["id"]) == (2, 7)
    chosen = [[value for value in element.values() if value is not None] for element in first["mixed"]]
    assert chosen == [[1], ["two"], [], [1], [{"x": 1.5}]]
    assert (first["yes"]["boolean"], second["yes"]["string"], second["a_b"]) == (True, "now a string", 1)


def test_duckdb_finds_the_types_of_a_plain_kind_by_itself(client, namespace, tmp_path):
    values = {"n": 3, "x": 3.0, "pi": math.pi, "ok": True, "zip": "007", "tags": ["a"], "place": GeoPoint(1, 2)}
    client.put(entity(client.key("Plain", 1), at=datetime(2024, 2, 29, 12, 30, 45, 123_456, UTC), **values))
    kindred("export", tmp_path, "--format", "bigquery", "--namespace", namespace)
    described = connect().execute("DESCRIBE SELECT * EXCLUDE __key__ FROM read_json(?)", [str(tmp_path / "Plain.json")])
    assert {row[0]: row[1] for row in described.fetchall()} == {
        "at": "TIMESTAMP WITH TIME ZONE",
        "n": "BIGINT",
        "ok": "BOOLEAN",
        "pi": "DOUBLE",
        "place": "STRUCT(lat DOUBLE, long DOUBLE)",
        "tags": "VARCHAR[]",
        "x": "DOUBLE",
        "zip": "VARCHAR",
    }
