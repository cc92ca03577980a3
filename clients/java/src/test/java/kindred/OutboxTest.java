package kindred;

import com.google.cloud.datastore.Entity;
import com.google.cloud.datastore.FullEntity;
import org.junit.jupiter.api.Test;

/** The example of docs/tasks.md. It needs a server with a task target. */
class OutboxTest extends ClientTestBase {
  @Test
  void addsATaskInATransaction() {
    Entity order = counter(keys("Order").newKey("Java"), 1);

    var outbox = datastore.newKeyFactory().setNamespace("kindred.tasks").setKind("Outbox");
    var task = FullEntity.newBuilder(outbox.newKey());
    task.set("url", "/ship").set("body", order.getKey().getName());
    datastore.runInTransaction(tx -> tx.put(order, task.build()));
  }
}
