//go:build linux

package plugin_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/sandboxtest"
	"gatehouse.dev/gatehouse/test/compat"
)

var _ = Describe("Compatibility: the plugin", func() {
	compat.EachRelease("copies the outputs and shows the journal from the ConfigMaps of", func(release compat.Release) {
		var objects map[string]json.RawMessage
		release.Decode("stored.yaml", &objects)
		api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			object, exists := objects[path.Base(r.URL.Path)]
			if !exists || strings.Contains(r.URL.Path, "/agentrequests/") {
				object = nil
				w.WriteHeader(http.StatusNotFound)
			}
			_, _ = w.Write(object)
		}))
		DeferCleanup(api.Close)
		GinkgoT().Setenv("KUBECONFIG", os.DevNull)
		GinkgoT().Setenv("KUBERNETES_SERVICE_HOST", "")
		var content struct {
			Patch   string
			Files   tree
			Journal []any
		}
		release.Decode("archive.yaml", &content)

		dir := tree{}.Create()
		Expect(run("cp", "recorded", dir, "--server", api.URL)).To(ends(0, "", ""))
		content.Files["changes.patch"] = content.Patch
		Expect(sandboxtest.Read(dir)).To(Equal(content.Files))

		logs := run("logs", "recorded", "-o", "json", "--server", api.URL)
		Expect(logs).To(ends(0, "", nothing))
		var shown []json.RawMessage
		for line := range strings.Lines(logs.Out) {
			shown = append(shown, json.RawMessage(line))
		}
		Expect(compat.Lost(content.Journal, shown)).To(BeEmpty())
	})
})
