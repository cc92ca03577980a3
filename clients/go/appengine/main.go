// An app on Go's App Engine library. It puts, queries, and adds a task in a transaction, and ends when that has run.
// Run it under `kindred exec --front-end 0`.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/url"
	"os"
	"time"

	"google.golang.org/appengine"
	"google.golang.org/appengine/datastore"
	"google.golang.org/appengine/memcache"
	"google.golang.org/appengine/taskqueue"
)

type Order struct {
	Item    string
	Count   int
	Tags    []string
	Placed  time.Time
	Where   appengine.GeoPoint
	Shop    *datastore.Key
	Receipt []byte
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	if os.Getenv("API_HOST") != "127.0.0.1" || !appengine.IsDevAppServer() {
		log.Fatal("Without API_HOST the library calls Google. Use kindred exec --front-end 0.")
	}
	shipped := make(chan string, 1)
	http.HandleFunc("/ship", func(_ http.ResponseWriter, r *http.Request) {
		var order Order
		must(0, datastore.Get(r.Context(), must(datastore.DecodeKey(r.FormValue("order"))), &order))
		shipped <- order.Item
	})
	go appengine.Main()

	ctx := context.Background()
	shop := datastore.NewKey(ctx, "Shop", "kyoto", 0, nil)
	newKey := datastore.NewIncompleteKey(ctx, "Order", shop)
	placed := time.Date(2012, 6, 28, 0, 0, 0, 1000, time.UTC)
	for count := range 45 {
		order := Order{"tea", count, []string{"a", "b"}, placed, appengine.GeoPoint{Lat: 35, Lng: 135}, shop, []byte{255}}
		must(datastore.Put(ctx, newKey, &order))
	}

	var orders []Order
	query := datastore.NewQuery("Order").Filter("Tags =", "b").Filter("Count >=", 2).Order("-Count")
	keys := must(query.GetAll(ctx, &orders))
	first := orders[0]
	fmt.Println("query:", len(orders), must(query.Count(ctx)), first.Count, first.Placed, first.Where, first.Receipt)
	fmt.Println("keys:", keys[0].AppID(), keys[0].Parent().Equal(shop), first.Shop.Equal(shop))

	results := query.Offset(3).Run(ctx)
	must(results.Next(nil))
	cursor := must(datastore.DecodeCursor(must(results.Cursor()).String()))
	var next Order
	must(query.Project("Count").Start(cursor).Run(ctx).Next(&next))
	fmt.Println("cursor:", next.Count)

	missing := datastore.GetMulti(ctx, []*datastore.Key{shop, keys[0]}, make([]Order, 2))
	fmt.Println("get:", []error(missing.(appengine.MultiError)))
	must(memcache.Increment(ctx, "visits", 2, 40))
	fmt.Println("memcache:", string(must(memcache.Get(ctx, "visits")).Value))

	for _, item := range []string{"cancelled", "rice"} {
		err := datastore.RunInTransaction(ctx, func(ctx context.Context) error {
			key := must(datastore.Put(ctx, newKey, &Order{Item: item}))
			must(taskqueue.Add(ctx, taskqueue.NewPOSTTask("/ship", url.Values{"order": {key.Encode()}}), ""))
			if item == "cancelled" {
				return errors.New(item)
			}
			return nil
		}, nil)
		fmt.Println("transaction:", err)
	}
	fmt.Println("task:", <-shipped)
}
