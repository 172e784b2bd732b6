//go:build linux

package gittest

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
)

// LFSAttributes is a .gitattributes that puts each *.bin in Git LFS.
const LFSAttributes = "*.bin filter=lfs diff=lfs merge=lfs -text\n"

// serveLFS answers downloads of Git LFS's batch API from the repository's own store.
func (o Origin) serveLFS(root string) {
	file := func(id string) string { return filepath.Join(o.Dir, ".git/lfs/objects", id[:2], id[2:4], id) }
	o.routes.HandleFunc(root+"/content/{id}", func(w http.ResponseWriter, r *http.Request) {
		http.ServeFile(w, r, file(r.PathValue("id")))
	})
	o.routes.HandleFunc(root+"/objects/batch", func(w http.ResponseWriter, r *http.Request) {
		var batch struct {
			Objects []map[string]any `json:"objects"`
		}
		if err := json.NewDecoder(r.Body).Decode(&batch); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		for _, object := range batch.Objects {
			id, _ := object["oid"].(string)
			if _, err := os.Stat(file(id)); err != nil {
				object["error"] = map[string]any{"code": http.StatusNotFound, "message": "Object does not exist"}
				continue
			}
			object["actions"] = map[string]any{"download": map[string]any{"href": o.server + root + "/content/" + id}}
		}
		w.Header().Set("Content-Type", "application/vnd.git-lfs+json")
		_ = json.NewEncoder(w).Encode(batch) // If the write fails, git-lfs reports the broken response.
	})
}
