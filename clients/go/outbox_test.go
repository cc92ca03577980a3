package clients

import (
	"testing"

	"cloud.google.com/go/datastore"
)

// The example of docs/tasks.md. It needs a server with a task target.
func TestOutbox(t *testing.T) {
	ctx, client := t.Context(), connect(t, datastore.DefaultDatabaseID)
	orderKey, order := datastore.NameKey("Order", "Go", nil), &counter{1}

	type Outbox struct {
		URL  string `datastore:"url"`
		Body string `datastore:"body"`
	}
	_, err := client.RunInTransaction(ctx, func(tx *datastore.Transaction) error {
		taskKey := &datastore.Key{Kind: "Outbox", Namespace: "kindred.tasks"}
		_, err := tx.PutMulti([]*datastore.Key{orderKey, taskKey}, []any{order, &Outbox{"/ship", orderKey.Name}})
		return err
	})
	check(t, err)
}
