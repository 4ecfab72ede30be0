// Package format holds meshd to the formats that it has released.
//
// testdata/format1 is a store and some lines that meshd once wrote. They are
// never changed: a new format gets a new folder, which this makes if it is missing:
//
//	go test ./test/format -run WriteFixture -write testdata/format2
package format
