// Package view has the console's frame, the components that its pages share, and its styles and script.
package view

import (
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"net/http"
	"sync"
)

//go:embed static
var files embed.FS

// Static serves the files under /static/.
func Static() http.Handler {
	server := http.FileServerFS(files)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "max-age=31536000, immutable") // Each URL has the files' digest.
		server.ServeHTTP(w, r)
	})
}

var digest = sync.OnceValue(func() string {
	hash := sha256.New()
	for _, name := range glob("*") {
		content, _ := files.ReadFile(name) // It is embedded.
		hash.Write(content)
	}
	return fmt.Sprintf("%.6x", hash.Sum(nil))
})

func glob(pattern string) []string {
	names, _ := fs.Glob(files, "static/"+pattern) // The patterns are valid.
	return names
}

func staticURL(name string) string { return "/" + name + "?v=" + digest() }
