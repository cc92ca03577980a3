package clients

import (
	"log"
	"os"
	"testing"

	"cloud.google.com/go/datastore"
	"golang.org/x/oauth2"
	"google.golang.org/api/option"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/status"
)

// The example of docs/operations.md. It needs a server with TLS and tokens.
func TestSecure(t *testing.T) {
	ctx, endpoint, caFile := t.Context(), os.Getenv("KINDRED_ENDPOINT"), os.Getenv("KINDRED_CA_FILE")
	if endpoint == "" {
		t.Fatal("Without an endpoint the client would call Google.")
	}
	t.Setenv("DATASTORE_EMULATOR_HOST", "")
	connectWith := func(token string) *datastore.Client {
		tls, err := credentials.NewClientTLSFromFile(caFile, "")
		if err != nil {
			log.Fatal(err)
		}
		client, err := datastore.NewClient(ctx, "shop",
			option.WithEndpoint(endpoint),
			option.WithGRPCDialOption(grpc.WithTransportCredentials(tls)),
			option.WithTokenSource(oauth2.StaticTokenSource(&oauth2.Token{AccessToken: token})))
		check(t, err)
		t.Cleanup(func() { check(t, client.Close()) })
		return client
	}

	type counter struct{ N int }
	key, reader := datastore.NameKey("Client", "Go", nil), connectWith("reader")
	_, err := connectWith("writer").Put(ctx, key, &counter{1})
	check(t, err)
	var read counter
	check(t, reader.Get(ctx, key, &read))
	if read.N != 1 {
		t.Errorf("read %v", read)
	}
	if _, err := reader.Put(ctx, key, &read); status.Code(err) != codes.PermissionDenied {
		t.Errorf("a read-only token's put gave %v", err)
	}
	if err := connectWith("wrong").Get(ctx, key, &read); status.Code(err) != codes.Unauthenticated {
		t.Errorf("a wrong token's get gave %v", err)
	}
}
