package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

const passwdFile, groupFile = "/etc/passwd", "/etc/group"

// accountMounts gives the container's user and group a name where the image has none for them,
// since whoami, ssh and Python's pwd fail without.
func accountMounts(scratch string) ([]string, error) {
	var options []string
	for _, account := range []struct {
		file  string
		id    int
		entry string
	}{
		{passwdFile, os.Getuid(), fmt.Sprintf("agent:x:%d:%d::%s:/bin/sh\n", os.Getuid(), os.Getgid(), home)},
		{groupFile, os.Getgid(), fmt.Sprintf("agent:x:%d:\n", os.Getgid())},
	} {
		var content []byte
		// Neither what is mounted nor what lies behind a link need be the image's.
		if info, err := os.Lstat(account.file); err == nil && (!info.Mode().IsRegular() || isMountPoint(account.file)) {
			continue
		} else if err == nil {
			content, _ = os.ReadFile(account.file)
		}
		if hasAccount(string(content), account.id) {
			continue
		}
		name := filepath.Join(scratch, filepath.Base(account.file))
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

// withRoomForAccounts replaces /etc by its entries if it lacks an account file, for which no place
// can be made in a read-only mount.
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
