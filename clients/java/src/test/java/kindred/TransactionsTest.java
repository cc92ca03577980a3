package kindred;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.google.api.gax.retrying.RetrySettings;
import com.google.cloud.datastore.Datastore;
import com.google.cloud.datastore.DatastoreReaderWriter;
import com.google.cloud.datastore.FullEntity;
import com.google.cloud.datastore.Key;
import com.google.cloud.datastore.Query;
import com.google.cloud.datastore.Transaction;
import com.google.datastore.v1.TransactionOptions;
import com.google.datastore.v1.TransactionOptions.ReadOnly;
import com.google.rpc.Code;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class TransactionsTest extends ClientTestBase {
  private final Key key = keys("Counter").newKey("a");

  @BeforeEach
  void storeCounter() {
    datastore.put(counter(key, 0));
  }

  @Test
  void commit() {
    Transaction transaction = datastore.newTransaction();
    increment(transaction);
    transaction.addWithDeferredIdAllocation(
        FullEntity.newBuilder(keys("Log").newKey()).set("n", 7).build());
    Key log = transaction.commit().getGeneratedKeys().get(0);
    assertEquals(List.of(counter(key, 1), counter(log, 7)), datastore.fetch(key, log));
  }

  @Test
  void rollback() {
    Transaction transaction = datastore.newTransaction();
    increment(transaction);
    transaction.rollback();
    assertEquals(counter(key, 0), datastore.get(key));
  }

  @Test
  void retriesLoseNoUpdate() throws Exception {
    int workers = 4;
    int rounds = 5;
    var patient =
        RetrySettings.newBuilder()
            .setMaxAttempts(100)
            .setInitialRetryDelayDuration(Duration.ofMillis(10))
            .setRetryDelayMultiplier(1.5)
            .setMaxRetryDelayDuration(Duration.ofMillis(200))
            .build();
    Datastore retrying = connect(options -> options.setRetrySettings(patient));
    var attempts = new AtomicInteger();
    // Every first attempt reads before any of them commits, so some must abort.
    var allHaveRead = new CountDownLatch(workers);
    Callable<Void> work =
        () -> {
          for (int round = 0; round < rounds; round++) {
            retrying.runInTransaction(
                transaction -> {
                  attempts.incrementAndGet();
                  increment(transaction);
                  allHaveRead.countDown();
                  assertTrue(allHaveRead.await(30, TimeUnit.SECONDS));
                  return null;
                });
          }
          return null;
        };

    var pool = Executors.newFixedThreadPool(workers);
    var results = pool.invokeAll(Collections.nCopies(workers, work));
    pool.shutdown();
    for (var result : results) {
      result.get();
    }
    assertEquals(counter(key, workers * rounds), datastore.get(key));
    assertTrue(attempts.get() > workers * rounds);
  }

  @Test
  void readOnlyKeepsItsSnapshot() {
    Transaction transaction =
        datastore.newTransaction(
            TransactionOptions.newBuilder().setReadOnly(ReadOnly.getDefaultInstance()).build());
    assertEquals(counter(key, 0), transaction.get(key));
    datastore.put(counter(key, 1));
    assertEquals(counter(key, 0), transaction.get(key));
    var counters = Query.newEntityQueryBuilder().setKind("Counter").build();
    assertEquals(List.of(counter(key, 0)), list(transaction.run(counters)));
    transaction.commit();
    assertEquals(counter(key, 1), datastore.get(key));
  }

  /**
   * Writing to what a transaction has read aborts the writer if pessimistic, the transaction if
   * optimistic.
   */
  @Test
  void aborted() {
    Transaction transaction = datastore.newTransaction();
    increment(transaction);
    if (System.getenv("CONCURRENCY_MODE").equals("pessimistic")) {
      assertFails(Code.ABORTED, () -> datastore.put(counter(key, 2)));
      transaction.commit();
      assertEquals(counter(key, 1), datastore.get(key));
    } else {
      datastore.put(counter(key, 2));
      assertFails(Code.ABORTED, transaction::commit);
      transaction.rollback();
      assertEquals(counter(key, 2), datastore.get(key));
    }
  }

  private void increment(DatastoreReaderWriter transaction) {
    transaction.put(counter(key, transaction.get(key).getLong("n") + 1));
  }
}
