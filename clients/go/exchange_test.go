package clients

import (
	"os"
	"strings"
	"testing"

	"cloud.google.com/go/datastore"
)

// Every client writes one entity, and then each reads them all.

func TestExchangeWrite(t *testing.T) {
	key := datastore.NameKey("Exchange", os.Getenv("WRITER"), nil)
	_, err := newSandbox(t).Put(t.Context(), key, new(everyType()))
	check(t, err)
}

func TestExchangeRead(t *testing.T) {
	for writer := range strings.SplitSeq(os.Getenv("WRITERS"), ",") {
		t.Run(writer, func(t *testing.T) {
			var found datastore.PropertyList
			check(t, newSandbox(t).Get(t.Context(), datastore.NameKey("Exchange", writer, nil), &found))
			equal(t, found, everyType())
		})
	}
}
