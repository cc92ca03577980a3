package kindred;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.google.cloud.Timestamp;
import com.google.cloud.datastore.Datastore;
import com.google.cloud.datastore.Entity;
import com.google.cloud.datastore.FullEntity;
import com.google.cloud.datastore.IncompleteKey;
import com.google.cloud.datastore.Key;
import com.google.cloud.datastore.PathElement;
import com.google.cloud.datastore.Query;
import com.google.rpc.Code;
import java.util.HashSet;
import java.util.List;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

class EntitiesTest extends ClientTestBase {
  private final Key key = keys("Task").newKey("a");
  private final FullEntity<IncompleteKey> unnamed =
      FullEntity.newBuilder(keys("Task").newKey()).build();

  @Test
  void putGetDelete() {
    datastore.put(Entity.newBuilder(key).set("note", "first").build());
    datastore.put(counter(key, 2));
    assertEquals(counter(key, 2), datastore.get(key));
    datastore.delete(key);
    assertNull(datastore.get(key));
  }

  @Test
  void everyType() {
    Entity written = Samples.everyType(key);
    datastore.put(written);
    assertEquals(written, datastore.get(key));
    assertEquals(List.of(written), tasksIn(datastore));
  }

  @Test
  void timestampsAreRoundedDownToMicroseconds() {
    datastore.put(
        Entity.newBuilder(key).set("at", Timestamp.ofTimeSecondsAndNanos(-1, 123_456_999)).build());
    assertEquals(
        "1969-12-31T23:59:59.123456000Z", datastore.get(key).getTimestamp("at").toString());
  }

  @Test
  void automaticIds() {
    List<Entity> added = datastore.add(unnamed, counter(key, 1), unnamed);
    assertEquals(new HashSet<>(added), new HashSet<>(tasksIn(datastore)));
    assertEquals(3, tasksIn(datastore).size());
  }

  @Test
  void allocateIds() {
    IncompleteKey incomplete = keys("Task").addAncestor(PathElement.of("List", "a")).newKey();
    var allocated = new HashSet<>(datastore.allocateId(incomplete, incomplete, incomplete));
    allocated.add(datastore.allocateId(incomplete));
    assertEquals(4, allocated.size());
    for (Key each : allocated) {
      assertEquals(incomplete.getParent(), each.getParent());
      assertNull(datastore.get(each));
    }
  }

  @Test
  void reserveIds() {
    long first = datastore.add(unnamed).getKey().getId();
    Key[] reserved =
        LongStream.rangeClosed(first + 1, first + 3)
            .mapToObj(keys("Task")::newKey)
            .toArray(Key[]::new);
    datastore.reserveIds(reserved);
    datastore.add(unnamed, unnamed, unnamed);
    assertEquals(List.of(), list(datastore.get(reserved)));
  }

  @Test
  void namespacesAndDatabasesAreApart() {
    List<Datastore> places =
        List.of(
            datastore,
            connect(options -> options.setNamespace(namespace + "-other")),
            connect(options -> options.setDatabaseId("second")));
    for (Datastore place : places) {
      place.put(counter(place.newKeyFactory().setKind("Task").newKey("a"), places.indexOf(place)));
    }
    for (Datastore place : places) {
      Entity task =
          counter(place.newKeyFactory().setKind("Task").newKey("a"), places.indexOf(place));
      assertEquals(task, place.get(task.getKey()));
      assertEquals(List.of(task), tasksIn(place));
    }
  }

  @Test
  void lookupLargerThan4MiB() {
    List<Entity> files = Samples.files(keys("File"), 6, 1_000_000);
    datastore.put(files.toArray(Entity[]::new));
    List<Entity> found = datastore.fetch(files.stream().map(Entity::getKey).toArray(Key[]::new));
    assertTrue(files.equals(found), "the files came back changed");
  }

  @Test
  void alreadyExists() {
    datastore.add(counter(key, 1));
    assertFails(Code.ALREADY_EXISTS, () -> datastore.add(counter(key, 2)));
    assertEquals(counter(key, 1), datastore.get(key));
  }

  @Test
  void notFound() {
    assertFails(Code.NOT_FOUND, () -> datastore.update(counter(key, 1)));
  }

  @Test
  void invalidArgument() {
    Entity tooLong = Entity.newBuilder(key).set("résumé", "x".repeat(1501)).build();
    String message = assertFails(Code.INVALID_ARGUMENT, () -> datastore.put(tooLong)).getMessage();
    assertTrue(message.contains("\"résumé\" is longer than 1500 bytes"), message);
  }

  private static List<Entity> tasksIn(Datastore place) {
    return list(place.run(Query.newEntityQueryBuilder().setKind("Task").build()));
  }
}
