package kindred;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertThrows;

import com.google.cloud.ServiceOptions;
import com.google.cloud.datastore.Datastore;
import com.google.cloud.datastore.DatastoreException;
import com.google.cloud.datastore.DatastoreOptions;
import com.google.cloud.datastore.Entity;
import com.google.cloud.datastore.Key;
import com.google.cloud.datastore.KeyFactory;
import com.google.rpc.Code;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.UUID;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.function.Executable;

/**
 * Gives each test a client in a namespace of its own: over the default HTTP+protobuf, or over gRPC
 * when USE_GRPC is set.
 */
abstract class ClientTestBase {
  private static final String HOST = System.getenv("DATASTORE_EMULATOR_HOST");
  private static final boolean USE_GRPC = System.getenv("USE_GRPC") != null;

  private final List<Datastore> opened = new ArrayList<>();
  final String namespace = UUID.randomUUID().toString();
  final Datastore datastore = connect(options -> options);

  /** A client that does not retry, so that no error is hidden. */
  Datastore connect(UnaryOperator<DatastoreOptions.Builder> customize) {
    assertNotNull(
        HOST,
        "Without DATASTORE_EMULATOR_HOST the client would call Google. Use npm run test:clients.");
    var options =
        DatastoreOptions.newBuilder()
            .setNamespace(namespace)
            .setRetrySettings(ServiceOptions.getNoRetrySettings());
    if (USE_GRPC) {
      options.setServiceRpcFactory(PlaintextGrpcRpc::new);
    }
    Datastore client = customize.apply(options).build().getService();
    opened.add(client);
    return client;
  }

  @AfterEach
  void closeChannels() throws Exception {
    // An HTTP client refuses to be closed.
    if (USE_GRPC) {
      for (Datastore client : opened) {
        client.close();
      }
    }
  }

  KeyFactory keys(String kind) {
    return datastore.newKeyFactory().setKind(kind);
  }

  static Entity counter(Key key, long n) {
    return Entity.newBuilder(key).set("n", n).build();
  }

  static <T> List<T> list(Iterator<T> results) {
    var all = new ArrayList<T>();
    results.forEachRemaining(all::add);
    return all;
  }

  static DatastoreException assertFails(Code expected, Executable call) {
    var error = assertThrows(DatastoreException.class, call);
    assertEquals(expected.name(), error.getReason(), error::toString);
    assertEquals(expected.getNumber(), error.getCode(), error::toString);
    return error;
  }
}
