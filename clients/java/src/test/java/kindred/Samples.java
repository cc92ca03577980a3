package kindred;

import com.google.cloud.Timestamp;
import com.google.cloud.datastore.Blob;
import com.google.cloud.datastore.BlobValue;
import com.google.cloud.datastore.Entity;
import com.google.cloud.datastore.EntityValue;
import com.google.cloud.datastore.FullEntity;
import com.google.cloud.datastore.Key;
import com.google.cloud.datastore.KeyFactory;
import com.google.cloud.datastore.LatLng;
import com.google.cloud.datastore.LongValue;
import com.google.cloud.datastore.NullValue;
import com.google.cloud.datastore.PathElement;
import com.google.cloud.datastore.StringValue;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;

/** Entities that several tests store. */
final class Samples {
  private Samples() {}

  /** Each type of value at its extremes. The Python and Go tests build the same entity. */
  static Entity everyType(Key key) {
    String project = key.getProjectId();
    Key child =
        Key.newBuilder(project, "Child", "é")
            .setNamespace("elsewhere")
            .addAncestor(PathElement.of("Parent", Long.MAX_VALUE))
            .build();
    Entity inner =
        Entity.newBuilder(Key.newBuilder(project, "Inner", 7).build()).set("depth", 2).build();
    byte[] longBlob = new byte[2000];
    Arrays.fill(longBlob, (byte) 0xfe);
    return Entity.newBuilder(key)
        .setNull("null")
        .set("yes", true)
        .set("no", false)
        .set("integers", Long.MIN_VALUE, -1, 0, (1L << 53) + 1, Long.MAX_VALUE)
        .set(
            "doubles",
            Double.NEGATIVE_INFINITY,
            -0.0,
            Double.MIN_VALUE,
            0.1,
            3.0,
            Double.POSITIVE_INFINITY,
            Double.NaN)
        .set(
            "times",
            Timestamp.parseTimestamp("0001-01-01T00:00:00Z"),
            Timestamp.parseTimestamp("1969-12-31T23:59:59.999999Z"),
            Timestamp.parseTimestamp("2024-02-29T12:30:45.123456Z"),
            Timestamp.parseTimestamp("9999-12-31T23:59:59.999999Z"))
        .set("strings", "", "a\0b", "é日本😀")
        .set(
            "blobs",
            Blob.copyFrom(new byte[0]),
            Blob.copyFrom(new byte[] {0, (byte) 0xff, (byte) 0x80}))
        .set("key", child)
        .set("point", LatLng.of(-33.8568, 151.2153))
        .set("nested", FullEntity.newBuilder().set("inner", inner).build())
        .set(
            "mixed",
            LongValue.of(1),
            StringValue.of("two"),
            NullValue.of(),
            LongValue.of(1),
            EntityValue.of(FullEntity.newBuilder().set("x", 1.5).build()))
        .set("empty", List.of())
        .set("long_text", unindexed("é".repeat(2000)))
        .set(
            "long_blob",
            BlobValue.newBuilder(Blob.copyFrom(longBlob)).setExcludeFromIndexes(true).build())
        .set("unindexed_list", unindexed("b"), unindexed("a"))
        .build();
  }

  /** Entities with the ids 1 to count, each holding size bytes. */
  static List<Entity> files(KeyFactory keys, int count, int size) {
    return IntStream.rangeClosed(1, count)
        .mapToObj(
            id ->
                Entity.newBuilder(keys.newKey(id))
                    .set("data", unindexed(Character.toString('a' + id % 26).repeat(size)))
                    .build())
        .toList();
  }

  static StringValue unindexed(String text) {
    return StringValue.newBuilder(text).setExcludeFromIndexes(true).build();
  }
}
