// Package format holds meshd to the formats that it has released.
//
// testdata/format1 is a store and some lines that release 1 wrote. testdata/release2 is a
// store of the same format, which the programs of release 2 left in the middle of a stop.
// They are never changed: a new format gets a new folder, which this makes if it is missing:
//
//	go test ./test/format -run WriteFixture -write testdata/format2
package format
