package toolbox

import (
	"fmt"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// unwritable returns the owner, group and mode of each of the paths that this user may not write to.
func (s *Server) unwritable(paths []string) map[string]string {
	found := map[string]string{}
	for _, name := range paths {
		var stat unix.Stat_t
		full := filepath.Join(s.root.Name(), name)
		if err := unix.Access(full, unix.W_OK); err != nil && unix.Stat(full, &stat) == nil {
			found[name] = fmt.Sprintf("owner %d, group %d, mode %04o: %v", stat.Uid, stat.Gid, stat.Mode&0o7777, err)
		}
	}
	return found
}
