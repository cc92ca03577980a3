package kindred;

import static org.junit.jupiter.api.Assertions.assertEquals;

import com.google.cloud.datastore.Entity;
import com.google.cloud.datastore.Key;
import com.google.cloud.datastore.KeyFactory;
import org.junit.jupiter.api.Test;

/** Every client writes one entity, and then each reads them all. */
class ExchangeTest extends ClientTestBase {
  private final KeyFactory writers = keys("Exchange").setNamespace("");

  @Test
  void write() {
    Entity written = Samples.everyType(writers.newKey(System.getenv("WRITER")));
    datastore.put(written);
    assertEquals(written, datastore.get(written.getKey()));
  }

  @Test
  void read() {
    for (String writer : System.getenv("WRITERS").split(",")) {
      Key key = writers.newKey(writer);
      assertEquals(Samples.everyType(key), datastore.get(key));
    }
  }
}
