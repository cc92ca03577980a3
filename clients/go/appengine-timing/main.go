// Times calls through App Engine's library, each in turn with the Cloud client's call for the same work.
// Its arguments are the number of entities and the time for each pair. It prints a name and both medians, in µs.
// Run it under `kindred exec --appengine`.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"slices"
	"strconv"
	"time"

	cloud "cloud.google.com/go/datastore"
	"google.golang.org/appengine/datastore"
	"google.golang.org/appengine/memcache"
	"google.golang.org/appengine/taskqueue"
)

const categories = 100

type Item struct {
	Category int
	Price    float64
	Title    string
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func expect(got, wanted int) {
	if got != wanted {
		log.Fatalf("got %d, wanted %d", got, wanted)
	}
}

func compare(name string, length time.Duration, own, v1 func(n int)) {
	var times [2][]time.Duration
	for n, end := 0, time.Now().Add(length); n < 5 || time.Now().Before(end); n++ {
		for side, call := range []func(int){own, v1} {
			start := time.Now()
			call(n)
			times[side] = append(times[side], time.Since(start))
		}
	}
	median := func(all []time.Duration) int64 { return slices.Sorted(slices.Values(all))[len(all)/2].Microseconds() }
	fmt.Println(name, median(times[0]), median(times[1]))
}

func main() {
	if os.Getenv("API_HOST") != "127.0.0.1" || os.Getenv("DATASTORE_EMULATOR_HOST") == "" {
		log.Fatal("Without their variables the libraries call Google. Use kindred exec --appengine.")
	}
	entities, length := must(strconv.Atoi(os.Args[1])), must(time.ParseDuration(os.Args[2]))
	ctx := context.Background()
	client := must(cloud.NewClient(ctx, os.Getenv("GOOGLE_CLOUD_PROJECT")))
	ownKey := func(n int) *datastore.Key { return datastore.NewKey(ctx, "Item", "", int64(n%entities+1), nil) }
	v1Key := func(n int) *cloud.Key { return cloud.IDKey("Item", int64(n%entities+1), nil) }
	versions := 0
	itemOf := func(n int) *Item {
		versions++
		return &Item{n % entities % categories, float64(versions), "tea"}
	}
	v1Put := func(n int) { must(client.Put(ctx, v1Key(n), itemOf(n))) }
	v1Get := func(n int) {
		var item Item
		must(0, client.Get(ctx, v1Key(n), &item))
		expect(item.Category, n%entities%categories)
	}
	for n := range entities {
		v1Put(n)
	}

	compare("get", length, func(n int) {
		var item Item
		must(0, datastore.Get(ctx, ownKey(n), &item))
		expect(item.Category, n%entities%categories)
	}, v1Get)
	results := min(entities/categories, 20)
	compare("query", length, func(n int) {
		query := datastore.NewQuery("Item").Filter("Category =", n%categories).Limit(results)
		expect(len(must(query.GetAll(ctx, new([]Item)))), results)
	}, func(n int) {
		query := cloud.NewQuery("Item").FilterField("Category", "=", n%categories).Limit(results)
		expect(len(must(client.GetAll(ctx, query, new([]Item)))), results)
	})
	compare("put", length, func(n int) { must(datastore.Put(ctx, ownKey(n), itemOf(n))) }, v1Put)
	cached := &memcache.Item{Key: "item", Value: make([]byte, 100)}
	compare("memcache.Set", length, func(int) { must(0, memcache.Set(ctx, cached)) }, v1Put)
	compare("memcache.Get", length, func(int) { expect(len(must(memcache.Get(ctx, "item")).Value), 100) }, v1Get)
	compare("taskqueue.Add", length, func(int) { must(taskqueue.Add(ctx, &taskqueue.Task{Path: "/work"}, "")) }, v1Put)
}
