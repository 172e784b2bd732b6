package batchcmd

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client/batchrerun"
	"gatehouse.dev/gatehouse/internal/plugin/manifest"
	"gatehouse.dev/gatehouse/internal/resource/batch"
)

// maxItemsFile is the most that a ConfigMap holds.
const maxItemsFile = corev1.MaxSecretSize

// localFileChanged reports whether the local file is still there, with other content. Someone else may have written the
// annotation, so the content is only compared.
func localFileChanged(o *batchrerun.Origin) bool {
	if info, err := os.Stat(o.Path); err != nil || !info.Mode().IsRegular() || o.Path == manifest.Stdin {
		return false
	}
	data, err := readItemsFile(o.Path, nil)
	return err != nil || batch.Digest(data) != o.Digest
}

func readItemsFile(path string, stdin io.Reader) ([]byte, error) {
	source := stdin
	if path != manifest.Stdin {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer func() { _ = file.Close() }()
		source = file
	}
	data, err := io.ReadAll(io.LimitReader(source, maxItemsFile+1))
	if len(data) > maxItemsFile {
		return nil, errors.New("it is over 1 MiB, which is all that a batch can take; split it, or remove what the template does not use")
	}
	return data, err
}

// readLocal reads a local file or standard input, and makes that the origin.
func readLocal(o *batchrerun.Origin, path string, stdin io.Reader) (data []byte, err error) {
	if data, err = readItemsFile(path, stdin); err != nil {
		return nil, err
	}
	// The key's extension gives the format.
	key := "items" + filepath.Ext(path)
	if len(validation.IsConfigMapKey(key)) > 0 {
		key = "items"
	}
	if was := o.Source.ConfigMapKeyRef.Key; was != "" && !strings.EqualFold(filepath.Ext(was), filepath.Ext(key)) {
		o.Source.Format = "" // It was that of another kind of file.
	}
	o.Source.ConfigMapKeyRef, o.Path, o.Digest = v1alpha1.ConfigMapKeyReference{Key: key}, "", batch.Digest(data)
	if path != manifest.Stdin {
		o.Path, err = filepath.Abs(path)
	}
	return data, err
}
