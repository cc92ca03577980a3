package clients

import (
	"slices"
	"strings"
	"testing"

	"cloud.google.com/go/datastore"
	"cloud.google.com/go/datastore/apiv1/datastorepb"
	"google.golang.org/api/iterator"
)

type book struct {
	Genre  string
	Year   int
	Rating float64
	Tags   []string
	Note   string `datastore:",noindex"`
}

// library stores five books, and returns the query for all of them.
func library(t *testing.T) (sandbox, *datastore.Query) {
	db := newSandbox(t)
	put := func(shelf, name, genre string, year int, rating float64, tags ...string) {
		key := db.nameKey("Book", name, db.nameKey("Shelf", shelf, nil))
		_, err := db.Put(t.Context(), key, &book{genre, year, rating, tags, "x"})
		check(t, err)
	}
	put("a", "dune", "scifi", 1965, 4.5, "classic", "desert")
	put("a", "emma", "romance", 1815, 4.0, "classic")
	put("b", "odes", "poetry", 1819, 5.0, "classic", "short")
	put("b", "solaris", "scifi", 1961, 3.0, "strange", "ocean")
	put("b", "ubik", "scifi", 1969, 3.5, "strange")
	return db, db.query("Book")
}

// names runs the query to its end, and returns the key names and the cursor after them.
func names(t *testing.T, db sandbox, query *datastore.Query) (found []string, end datastore.Cursor) {
	t.Helper()
	results := db.Run(t.Context(), query)
	for {
		key, err := results.Next(&book{})
		if err == iterator.Done {
			break
		}
		check(t, err)
		found = append(found, key.Name)
	}
	end, err := results.Cursor()
	check(t, err)
	return found, end
}

func TestFilters(t *testing.T) {
	db, books := library(t)
	either := datastore.OrFilter{Filters: []datastore.EntityFilter{
		datastore.PropertyFilter{FieldName: "Genre", Operator: "=", Value: "poetry"},
		datastore.PropertyFilter{FieldName: "Year", Operator: "=", Value: 1969},
	}}
	for _, c := range []struct {
		name  string
		query *datastore.Query
		want  string
	}{
		{"equal", books.FilterField("Genre", "=", "scifi"), "dune solaris ubik"},
		{"list", books.FilterField("Tags", "=", "classic"), "dune emma odes"},
		{"unindexed", books.FilterField("Note", "=", "x"), ""},
		{"range", books.FilterField("Year", ">", 1815).FilterField("Year", "<=", 1961), "odes solaris"},
		{"and", books.FilterField("Genre", "=", "scifi").FilterField("Tags", "=", "classic"), "dune"},
		{"in", books.FilterField("Tags", "in", []any{"strange", "ocean", "short"}), "odes solaris ubik"},
		{"not equal", books.FilterField("Genre", "!=", "scifi"), "emma odes"},
		{"not in", books.FilterField("Genre", "not-in", []any{"scifi", "poetry"}), "emma"},
		{"or", books.FilterEntity(either), "odes ubik"},
	} {
		t.Run(c.name, func(t *testing.T) {
			found, _ := names(t, db, c.query)
			slices.Sort(found)
			equal(t, found, strings.Fields(c.want))
		})
	}
}

func TestOrderedResults(t *testing.T) {
	db, books := library(t)
	for _, c := range []struct {
		name  string
		query *datastore.Query
		want  string
	}{
		{"ancestor", books.Ancestor(db.nameKey("Shelf", "b", nil)).Order("-Rating"), "odes ubik solaris"},
		{"two orders", books.Order("Genre").Order("-Year"), "odes emma ubik dune solaris"},
		{"keys only", books.KeysOnly(), "dune emma odes solaris ubik"},
		{"offset and limit", books.Order("Year").Offset(1).Limit(2), "odes solaris"},
		{"offset past the end", books.Order("Year").Offset(9), ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			found, _ := names(t, db, c.query)
			equal(t, found, strings.Fields(c.want))
		})
	}
}

func TestProjection(t *testing.T) {
	db, books := library(t)
	var oldest, genres []book
	_, err := db.GetAll(t.Context(), books.Project("Genre", "Year").Order("Year").Limit(2), &oldest)
	check(t, err)
	equal(t, oldest, []book{{Genre: "romance", Year: 1815}, {Genre: "poetry", Year: 1819}})

	_, err = db.GetAll(t.Context(), books.Project("Genre").Distinct(), &genres)
	check(t, err)
	equal(t, genres, []book{{Genre: "poetry"}, {Genre: "romance"}, {Genre: "scifi"}})
}

func TestCursors(t *testing.T) {
	db, books := library(t)
	byYear := books.Order("Year")
	first, afterFirst := names(t, db, byYear.Limit(2))
	second, afterSecond := names(t, db, byYear.Start(afterFirst).Limit(2))
	third, afterThird := names(t, db, byYear.Start(afterSecond).Limit(2))
	fourth, _ := names(t, db, byYear.Start(afterThird))
	equal(t, [][]string{first, second, third, fourth}, [][]string{{"emma", "odes"}, {"solaris", "dune"}, {"ubik"}, {}})

	between, _ := names(t, db, byYear.Start(afterFirst).End(afterSecond))
	equal(t, between, second)

	// Before any result is read, the cursor lies after the skipped ones.
	afterOffset, err := db.Run(t.Context(), byYear.Offset(4)).Cursor()
	check(t, err)
	rest, _ := names(t, db, byYear.Start(afterOffset))
	equal(t, rest, third)
}

func TestCountSumAvg(t *testing.T) {
	db, books := library(t)
	query := books.FilterField("Genre", "=", "scifi").NewAggregationQuery().
		WithCount("books").WithSum("Rating", "stars").WithAvg("Year", "year")
	result, err := db.RunAggregationQuery(t.Context(), query)
	check(t, err)
	equal(t, result["books"].(*datastorepb.Value).GetIntegerValue(), 3)
	equal(t, result["stars"].(*datastorepb.Value).GetDoubleValue(), 11)
	equal(t, result["year"].(*datastorepb.Value).GetDoubleValue(), 1965)
}

// The 7.5 MB cannot come in one batch: the client takes at most 4 MiB in a message.
func TestResultOfSeveralBatches(t *testing.T) {
	db := newSandbox(t)
	keys, files := storeFiles(t, db, 1500, 5000)
	for _, c := range []struct{ offset, limit, end int }{{0, -1, 1500}, {100, 1200, 1300}, {1498, -1, 1500}} {
		var found []file
		foundKeys, err := db.GetAll(t.Context(), db.query("File").Offset(c.offset).Limit(c.limit), &found)
		check(t, err)
		equal(t, foundKeys, keys[c.offset:c.end])
		equal(t, found, files[c.offset:c.end])
	}
}
