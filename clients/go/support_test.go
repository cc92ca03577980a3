// Package clients tests Kindred through cloud.google.com/go/datastore.
package clients

import (
	"crypto/rand"
	"log"
	"math"
	"os"
	"testing"

	"cloud.google.com/go/datastore"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

func TestMain(m *testing.M) {
	if os.Getenv("DATASTORE_EMULATOR_HOST") == "" {
		log.Fatal("Without DATASTORE_EMULATOR_HOST the client would call Google. Use npm run test:clients.")
	}
	m.Run()
}

// A sandbox is a client with a namespace of the test's own.
type sandbox struct {
	*datastore.Client
	namespace string
}

func newSandbox(t *testing.T) sandbox {
	return sandbox{connect(t, datastore.DefaultDatabaseID), rand.Text()}
}

func connect(t *testing.T, database string) *datastore.Client {
	client, err := datastore.NewClientWithDatabase(t.Context(), "", database)
	check(t, err)
	t.Cleanup(func() { check(t, client.Close()) })
	return client
}

func (s sandbox) nameKey(kind, name string, parent *datastore.Key) *datastore.Key {
	return &datastore.Key{Kind: kind, Name: name, Parent: parent, Namespace: s.namespace}
}

// idKey is incomplete when id is 0.
func (s sandbox) idKey(kind string, id int64) *datastore.Key {
	return &datastore.Key{Kind: kind, ID: id, Namespace: s.namespace}
}

func (s sandbox) query(kind string) *datastore.Query {
	return datastore.NewQuery(kind).Namespace(s.namespace)
}

type counter struct{ N int }

func (s sandbox) store(t *testing.T, key *datastore.Key, n int) *datastore.Key {
	t.Helper()
	key, err := s.Put(t.Context(), key, &counter{n})
	check(t, err)
	return key
}

func (s sandbox) load(t *testing.T, key *datastore.Key) int {
	t.Helper()
	var found counter
	check(t, s.Get(t.Context(), key, &found))
	return found.N
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// equal ignores the order of properties, tells 0.0 from -0.0, and equates NaN with itself.
func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	diff := cmp.Diff(want, got,
		cmpopts.EquateErrors(),
		cmpopts.EquateEmpty(),
		cmpopts.SortSlices(func(a, b datastore.Property) bool { return a.Name < b.Name }),
		cmp.Comparer(func(a, b float64) bool {
			return math.Float64bits(a) == math.Float64bits(b) || math.IsNaN(a) && math.IsNaN(b)
		}),
	)
	if diff != "" {
		t.Fatalf("-want +got:\n%s", diff)
	}
}
