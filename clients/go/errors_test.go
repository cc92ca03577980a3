package clients

import (
	"strings"
	"testing"

	"cloud.google.com/go/datastore"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

func TestErrors(t *testing.T) {
	db := newSandbox(t)
	existing := db.store(t, db.idKey("Task", 1), 1)
	for _, c := range []struct {
		mutation *datastore.Mutation
		code     codes.Code
		message  string
	}{
		{datastore.NewInsert(existing, &counter{2}), codes.AlreadyExists, "already exists"},
		{datastore.NewUpdate(db.idKey("Task", 2), &counter{2}), codes.NotFound, "no entity to update"},
		{datastore.NewUpsert(db.idKey("__résumé__", 1), &counter{2}), codes.InvalidArgument, `"__résumé__" is reserved`},
	} {
		t.Run(c.code.String(), func(t *testing.T) {
			_, err := db.Mutate(t.Context(), c.mutation)
			if got := status.Convert(err); got.Code() != c.code || !strings.Contains(got.Message(), c.message) {
				t.Fatalf("got %v, want %v with %q", err, c.code, c.message)
			}
		})
	}
	equal(t, db.load(t, existing), 1)
}
