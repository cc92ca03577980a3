package clients

import (
	"errors"
	"os"
	"sync"
	"sync/atomic"
	"testing"

	"cloud.google.com/go/datastore"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

func increment(tx *datastore.Transaction, key *datastore.Key) error {
	var found counter
	if err := tx.Get(key, &found); err != nil {
		return err
	}
	_, err := tx.Put(key, &counter{found.N + 1})
	return err
}

func TestCommit(t *testing.T) {
	for name, options := range map[string][]datastore.TransactionOption{"now": nil, "later": {datastore.BeginLater}} {
		t.Run("begin "+name, func(t *testing.T) {
			db := newSandbox(t)
			key := db.store(t, db.idKey("Counter", 1), 0)
			tx, err := db.NewTransaction(t.Context(), options...)
			check(t, err)
			check(t, increment(tx, key))
			pending, err := tx.Put(db.idKey("Log", 0), &counter{7})
			check(t, err)
			commit, err := tx.Commit()
			check(t, err)
			equal(t, db.load(t, key), 1)
			equal(t, db.load(t, commit.Key(pending)), 7)
		})
	}
}

func TestRollback(t *testing.T) {
	db := newSandbox(t)
	key := db.store(t, db.idKey("Counter", 1), 0)
	tx, err := db.NewTransaction(t.Context())
	check(t, err)
	check(t, increment(tx, key))
	check(t, tx.Rollback())
	equal(t, db.load(t, key), 0)
}

func TestRetriesLoseNoUpdate(t *testing.T) {
	const workers, rounds = 4, 5
	db := newSandbox(t)
	key := db.store(t, db.idKey("Counter", 1), 0)

	var attempts atomic.Int64
	var finished, allHaveRead sync.WaitGroup
	allHaveRead.Add(workers)
	failures := make([]error, workers)
	for worker := range workers {
		// Every first attempt reads before any of them commits, so some must abort.
		meet := sync.OnceFunc(func() { allHaveRead.Done(); allHaveRead.Wait() })
		finished.Go(func() {
			for range rounds {
				_, err := db.RunInTransaction(t.Context(), func(tx *datastore.Transaction) error {
					attempts.Add(1)
					defer meet()
					return increment(tx, key)
				}, datastore.MaxAttempts(30))
				failures[worker] = errors.Join(failures[worker], err)
			}
		})
	}
	finished.Wait()
	check(t, errors.Join(failures...))
	equal(t, db.load(t, key), workers*rounds)
	equal(t, attempts.Load() > workers*rounds, true)
}

func TestReadOnlyKeepsItsSnapshot(t *testing.T) {
	db := newSandbox(t)
	key := db.store(t, db.idKey("Counter", 1), 0)
	found := make([]counter, 2)
	_, err := db.RunInTransaction(t.Context(), func(tx *datastore.Transaction) error {
		check(t, tx.Get(key, &found[0]))
		db.store(t, key, 1)
		check(t, tx.Get(key, &found[1]))
		_, err := db.GetAll(t.Context(), db.query("Counter").Transaction(tx), &found)
		return err
	}, datastore.ReadOnly)
	check(t, err)
	equal(t, found, []counter{{0}, {0}, {0}})
	equal(t, db.load(t, key), 1)
}

// Writing to what a transaction has read aborts the writer if pessimistic, the transaction if optimistic.
func TestAborted(t *testing.T) {
	db := newSandbox(t)
	key := db.store(t, db.idKey("Counter", 1), 0)
	tx, err := db.NewTransaction(t.Context())
	check(t, err)
	check(t, increment(tx, key))

	_, writeErr := db.Put(t.Context(), key, &counter{2})
	_, commitErr := tx.Commit()
	if os.Getenv("CONCURRENCY_MODE") == "pessimistic" {
		equal(t, status.Code(writeErr), codes.Aborted)
		check(t, commitErr)
		equal(t, db.load(t, key), 1)
	} else {
		check(t, writeErr)
		equal(t, commitErr, datastore.ErrConcurrentTransaction)
		equal(t, db.load(t, key), 2)
	}
}
