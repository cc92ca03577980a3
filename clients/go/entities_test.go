package clients

import (
	"bytes"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"cloud.google.com/go/datastore"
)

// everyType has each type of value at its extremes. The Python and Java tests build the same entity.
func everyType() datastore.PropertyList {
	parent := &datastore.Key{Kind: "Parent", ID: math.MaxInt64, Namespace: "elsewhere"}
	nested := func(key *datastore.Key, name string, value any) *datastore.Entity {
		return &datastore.Entity{Key: key, Properties: []datastore.Property{{Name: name, Value: value}}}
	}
	return datastore.PropertyList{
		{Name: "null", Value: nil},
		{Name: "yes", Value: true},
		{Name: "no", Value: false},
		{Name: "integers", Value: []any{int64(math.MinInt64), int64(-1), int64(0), int64(1<<53 + 1), int64(math.MaxInt64)}},
		{Name: "doubles", Value: []any{math.Inf(-1), math.Copysign(0, -1), 5e-324, 0.1, 3.0, math.Inf(1), math.NaN()}},
		{Name: "times", Value: []any{
			time.Date(1, 1, 1, 0, 0, 0, 0, time.UTC),
			time.Date(1969, 12, 31, 23, 59, 59, 999_999_000, time.UTC),
			time.Date(2024, 2, 29, 12, 30, 45, 123_456_000, time.UTC),
			time.Date(9999, 12, 31, 23, 59, 59, 999_999_000, time.UTC),
		}},
		{Name: "strings", Value: []any{"", "a\x00b", "é日本😀"}},
		{Name: "blobs", Value: []any{[]byte{}, []byte{0x00, 0xff, 0x80}}},
		{Name: "key", Value: &datastore.Key{Kind: "Child", Name: "é", Parent: parent, Namespace: "elsewhere"}},
		{Name: "point", Value: datastore.GeoPoint{Lat: -33.8568, Lng: 151.2153}},
		{Name: "nested", Value: nested(nil, "inner", nested(datastore.IDKey("Inner", 7, nil), "depth", int64(2)))},
		{Name: "mixed", Value: []any{int64(1), "two", nil, int64(1), nested(nil, "x", 1.5)}},
		{Name: "empty", Value: []any{}},
		{Name: "long_text", Value: strings.Repeat("é", 2000), NoIndex: true},
		{Name: "long_blob", Value: bytes.Repeat([]byte{0xfe}, 2000), NoIndex: true},
		{Name: "unindexed_list", Value: []any{"b", "a"}, NoIndex: true},
	}
}

func TestPutGetDelete(t *testing.T) {
	db := newSandbox(t)
	key := db.store(t, db.nameKey("Task", "a", nil), 1)
	db.store(t, key, 2)
	equal(t, db.load(t, key), 2)
	check(t, db.Delete(t.Context(), key))
	equal(t, db.Get(t.Context(), key, &counter{}), datastore.ErrNoSuchEntity)
}

func TestEveryType(t *testing.T) {
	db := newSandbox(t)
	key, err := db.Put(t.Context(), db.idKey("Sample", 1), new(everyType()))
	check(t, err)

	var found datastore.PropertyList
	check(t, db.Get(t.Context(), key, &found))
	equal(t, found, everyType())

	var queried []datastore.PropertyList
	_, err = db.GetAll(t.Context(), db.query("Sample"), &queried)
	check(t, err)
	equal(t, queried, []datastore.PropertyList{everyType()})
}

func TestAutomaticIDs(t *testing.T) {
	db := newSandbox(t)
	keys := []*datastore.Key{db.idKey("Task", 0), db.nameKey("Task", "named", nil), db.idKey("Task", 0)}
	keys, err := db.PutMulti(t.Context(), keys, []counter{{0}, {1}, {2}})
	check(t, err)
	for n, key := range keys {
		equal(t, db.load(t, key), n)
	}
}

func TestAllocateIDs(t *testing.T) {
	db := newSandbox(t)
	incomplete := db.nameKey("Task", "", db.nameKey("List", "a", nil))
	seen := map[int64]bool{}
	for range 2 {
		keys, err := db.AllocateIDs(t.Context(), slices.Repeat([]*datastore.Key{incomplete}, 5))
		check(t, err)
		for _, key := range keys {
			seen[key.ID] = true
			equal(t, key.Parent, incomplete.Parent)
			equal(t, db.Get(t.Context(), key, &counter{}), datastore.ErrNoSuchEntity)
		}
	}
	equal(t, len(seen), 10)
}

func TestReserveIDs(t *testing.T) {
	db := newSandbox(t)
	first := db.store(t, db.idKey("Task", 0), 0)
	var reserved []*datastore.Key
	for n := range int64(5) {
		reserved = append(reserved, db.idKey("Task", first.ID+1+n))
	}
	check(t, db.ReserveIDs(t.Context(), reserved))
	for range reserved {
		db.store(t, db.idKey("Task", 0), 0)
	}
	for _, key := range reserved {
		equal(t, db.Get(t.Context(), key, &counter{}), datastore.ErrNoSuchEntity)
	}
}

func TestNamespacesAndDatabasesAreApart(t *testing.T) {
	first := newSandbox(t)
	places := []sandbox{first, newSandbox(t), {connect(t, "second"), first.namespace}}
	for n, db := range places {
		db.store(t, db.nameKey("Task", "a", nil), n)
	}
	for n, db := range places {
		equal(t, db.load(t, db.nameKey("Task", "a", nil)), n)
		var found []counter
		_, err := db.GetAll(t.Context(), db.query("Task"), &found)
		check(t, err)
		equal(t, found, []counter{{n}})
	}
}

type file struct {
	Data string `datastore:",noindex"`
}

// storeFiles writes files with the ids 1 to count, each of the given size.
func storeFiles(t *testing.T, db sandbox, count, size int) (keys []*datastore.Key, files []file) {
	for n := range count {
		keys = append(keys, db.idKey("File", int64(n+1)))
		files = append(files, file{strings.Repeat(string(rune('a'+n%26)), size)})
	}
	_, err := db.PutMulti(t.Context(), keys, files)
	check(t, err)
	return keys, files
}

func TestLookupLargerThan4MiB(t *testing.T) {
	db := newSandbox(t)
	keys, files := storeFiles(t, db, 6, 1_000_000)
	found := make([]file, len(keys))
	check(t, db.GetMulti(t.Context(), keys, found))
	equal(t, found, files)
}
