package batch

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

const (
	copyKey = "items.json.gz"
	// maxCopy bounds an unpacked copy. It leaves room for the escapes that JSON adds to maxText.
	maxCopy = 8 * maxText
)

// Pack returns the binaryData of the ConfigMap in which a batch keeps a copy of its items. The copy holds the parsed items
// and not their file, so that a change to the parsers cannot change a batch that has started.
func Pack(items []v1alpha1.BatchItem) (map[string][]byte, error) {
	var packed bytes.Buffer
	zip := gzip.NewWriter(&packed)
	if err := errors.Join(json.NewEncoder(zip).Encode(items), zip.Close()); err != nil {
		return nil, fmt.Errorf("packing the items: %w", err)
	}
	return map[string][]byte{copyKey: packed.Bytes()}, nil
}

// Unpack returns the items in the binaryData of a batch's copy.
func Unpack(data map[string][]byte, source v1alpha1.ItemsSource) (items []v1alpha1.BatchItem, err error) {
	zip, err := gzip.NewReader(bytes.NewReader(data[copyKey]))
	file, hasFile := data[source.ConfigMapKeyRef.Key]
	switch {
	case err == nil:
		err = json.NewDecoder(io.LimitReader(zip, maxCopy)).Decode(&items)
	case hasFile:
		items, err = unpackV010(file, source)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the batch's copy of its items: %w", err)
	}
	return items, nil
}
