package kindred;

import com.google.api.gax.core.NoCredentialsProvider;
import com.google.cloud.datastore.DatastoreOptions;
import com.google.cloud.datastore.spi.v1.DatastoreRpc;
import com.google.cloud.datastore.v1.DatastoreClient;
import com.google.cloud.datastore.v1.DatastoreSettings;
import com.google.datastore.v1.AllocateIdsRequest;
import com.google.datastore.v1.AllocateIdsResponse;
import com.google.datastore.v1.BeginTransactionRequest;
import com.google.datastore.v1.BeginTransactionResponse;
import com.google.datastore.v1.CommitRequest;
import com.google.datastore.v1.CommitResponse;
import com.google.datastore.v1.LookupRequest;
import com.google.datastore.v1.LookupResponse;
import com.google.datastore.v1.ReserveIdsRequest;
import com.google.datastore.v1.ReserveIdsResponse;
import com.google.datastore.v1.RollbackRequest;
import com.google.datastore.v1.RollbackResponse;
import com.google.datastore.v1.RunAggregationQueryRequest;
import com.google.datastore.v1.RunAggregationQueryResponse;
import com.google.datastore.v1.RunQueryRequest;
import com.google.datastore.v1.RunQueryResponse;
import java.io.IOException;
import java.io.UncheckedIOException;

/**
 * Connects the library's own gRPC client to the options' host, without TLS or credentials.
 *
 * <p>GrpcTransportOptions is meant to do this, but in 2.37.0 it discards the emulator's channel and
 * calls Google, whatever host is set.
 */
final class PlaintextGrpcRpc implements DatastoreRpc {
  /** What the library's emulator channel accepts. This client would otherwise accept any size. */
  private static final int DEFAULT_GRPC_MESSAGE_LIMIT = 4 << 20;

  private final DatastoreClient client;

  PlaintextGrpcRpc(DatastoreOptions options) {
    var channels =
        DatastoreSettings.defaultGrpcTransportProviderBuilder()
            .setEndpoint(options.getHost())
            .setChannelConfigurator(channel -> channel.usePlaintext())
            .setMaxInboundMessageSize(DEFAULT_GRPC_MESSAGE_LIMIT)
            .build();
    try {
      client =
          DatastoreClient.create(
              DatastoreSettings.newBuilder()
                  .setEndpoint(options.getHost())
                  .setTransportChannelProvider(channels)
                  .setCredentialsProvider(NoCredentialsProvider.create())
                  .build());
    } catch (IOException error) {
      throw new UncheckedIOException(error);
    }
  }

  @Override
  public AllocateIdsResponse allocateIds(AllocateIdsRequest request) {
    return client.allocateIds(request);
  }

  @Override
  public BeginTransactionResponse beginTransaction(BeginTransactionRequest request) {
    return client.beginTransaction(request);
  }

  @Override
  public CommitResponse commit(CommitRequest request) {
    return client.commit(request);
  }

  @Override
  public LookupResponse lookup(LookupRequest request) {
    return client.lookup(request);
  }

  @Override
  public ReserveIdsResponse reserveIds(ReserveIdsRequest request) {
    return client.reserveIds(request);
  }

  @Override
  public RollbackResponse rollback(RollbackRequest request) {
    return client.rollback(request);
  }

  @Override
  public RunAggregationQueryResponse runAggregationQuery(RunAggregationQueryRequest request) {
    return client.runAggregationQuery(request);
  }

  @Override
  public RunQueryResponse runQuery(RunQueryRequest request) {
    return client.runQuery(request);
  }

  @Override
  public void close() {
    client.close();
  }

  @Override
  public boolean isClosed() {
    return client.isShutdown();
  }
}
