// Package archivetest reads a run's archive in tests.
package archivetest

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/archive"
	"gatehouse.dev/gatehouse/internal/contract/journal"
)

// Read returns the regular files and the journal of an archive.
func Read(packed []byte) (map[string]string, []journal.Entry) {
	ginkgo.GinkgoHelper()
	files := map[string]string{}
	entries, err := archive.Read(bytes.NewReader(packed), func(header *tar.Header, content io.Reader) error {
		data, err := io.ReadAll(content)
		if header.Typeflag == tar.TypeReg {
			files[header.Name] = string(data)
		}
		return err
	})
	gomega.Expect(err).NotTo(gomega.HaveOccurred())
	return files, entries
}

// ReadConfigMaps is Read for an archive in ConfigMaps, which get fetches. It checks the digest.
func ReadConfigMaps(stored *v1alpha1.StoredOutputs, get func(name string) *corev1.ConfigMap) (map[string]string, []journal.Entry) {
	ginkgo.GinkgoHelper()
	gomega.Expect(stored).NotTo(gomega.BeNil(), "the run has no archive")
	var packed []byte
	for _, name := range stored.ConfigMaps {
		packed = append(packed, get(name).BinaryData[v1alpha1.OutputPartKey]...)
	}
	gomega.Expect(fmt.Sprintf("sha256:%x", sha256.Sum256(packed))).To(gomega.Equal(stored.Digest))
	return Read(packed)
}
