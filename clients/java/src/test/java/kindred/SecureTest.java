package kindred;

import static kindred.ClientTestBase.assertFails;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotNull;

import com.google.api.client.http.javanet.NetHttpTransport;
import com.google.auth.oauth2.AccessToken;
import com.google.auth.oauth2.OAuth2Credentials;
import com.google.cloud.datastore.Datastore;
import com.google.cloud.datastore.DatastoreOptions;
import com.google.cloud.datastore.Entity;
import com.google.cloud.http.HttpTransportOptions;
import com.google.rpc.Code;
import java.io.ByteArrayInputStream;
import java.net.HttpURLConnection;
import java.net.URL;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;

/** The example of docs/operations.md. It needs a server with TLS and tokens. */
class SecureTest {
  private final String endpoint = System.getenv("KINDRED_ENDPOINT");
  private final String caFile = System.getenv("KINDRED_CA_FILE");

  private Datastore connect(String token) throws Exception {
    assertNotNull(endpoint, "Use npm run test:clients.");
    var transport =
        new NetHttpTransport.Builder()
            .trustCertificatesFromStream(
                new ByteArrayInputStream(Files.readAllBytes(Path.of(caFile))))
            // The library would drop to plain HTTP for a host on loopback.
            .setConnectionFactory(
                url ->
                    (HttpURLConnection)
                        new URL("https", url.getHost(), url.getPort(), url.getFile())
                            .openConnection())
            .build();
    Datastore datastore =
        DatastoreOptions.newBuilder()
            .setProjectId("shop")
            .setHost("https://" + endpoint)
            .setCredentials(OAuth2Credentials.create(new AccessToken(token, null)))
            .setTransportOptions(
                HttpTransportOptions.newBuilder().setHttpTransportFactory(() -> transport).build())
            .build()
            .getService();
    return datastore;
  }

  @Test
  void connectsWithTlsAndAToken() throws Exception {
    Datastore writer = connect("writer");
    Datastore reader = connect("reader");
    Entity entity =
        ClientTestBase.counter(writer.newKeyFactory().setKind("Client").newKey("Java"), 1);
    writer.put(entity);
    assertEquals(entity, reader.get(entity.getKey()));
    assertFails(Code.PERMISSION_DENIED, () -> reader.put(entity));
  }
}
