package bubblewrap

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/image"
)

const passwdFile, groupFile = "/etc/passwd", "/etc/group"

// accountMounts adds the container's user and group to /etc/passwd and /etc/group if the image has no entries for them.
// whoami, ssh and Python's pwd fail without an entry.
func (b *Backend) accountMounts() ([]string, error) {
	var options []string
	for _, account := range []struct {
		file  string
		id    int
		entry string
	}{
		{passwdFile, os.Getuid(), fmt.Sprintf("agent:x:%d:%d::%s:/bin/sh\n", os.Getuid(), os.Getgid(), image.Home)},
		{groupFile, os.Getgid(), fmt.Sprintf("agent:x:%d:\n", os.Getgid())},
	} {
		var content []byte
		// A mounted file or the target of a symlink may not belong to the image, so it is not copied.
		if info, err := os.Lstat(account.file); err == nil {
			if !info.Mode().IsRegular() || image.IsMountPoint(account.file) {
				continue
			}
			content, _ = os.ReadFile(account.file)
		}
		if hasAccount(string(content), account.id) {
			continue
		}
		name := b.scratch.Path(filepath.Base(account.file))
		if err := os.WriteFile(name, append([]byte(account.entry), content...), 0o600); err != nil {
			return nil, err
		}
		options = append(options, "--ro-bind", name, account.file)
	}
	return options, nil
}

func hasAccount(content string, id int) bool {
	return slices.ContainsFunc(strings.Split(content, "\n"), func(line string) bool {
		fields := strings.Split(line, ":")
		return len(fields) > 2 && fields[2] == strconv.Itoa(id)
	})
}

// withRoomForAccounts replaces /etc in dirs by its entries if an account file is missing, because bubblewrap cannot
// create a mount point inside a read-only mount.
func withRoomForAccounts(dirs []string) []string {
	lacks := func(name string) bool {
		_, err := os.Lstat(name)
		return err != nil
	}
	at := slices.Index(dirs, "/etc")
	if at < 0 || !lacks(passwdFile) && !lacks(groupFile) {
		return dirs
	}
	entries, _ := filepath.Glob("/etc/*")
	return slices.Concat(dirs[:at], entries, dirs[at+1:])
}
