//go:build linux

// Command publish writes the nodes' profiles into a directory, for those who install them another way.
package main

import (
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"gatehouse.dev/gatehouse/internal/manager/apparmor"
	"gatehouse.dev/gatehouse/internal/manager/seccomp"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: publish DIRECTORY")
	}
	for _, arch := range []string{"amd64", "arm64"} {
		profile, err := seccomp.ProfileFor(arch)
		write(filepath.Join("seccomp-"+arch, seccomp.ProfilePath), profile, err)
	}
	for _, abi := range []apparmor.ABI{apparmor.ABI3, apparmor.ABI4} {
		profile, err := apparmor.Profile(abi)
		write(filepath.Join(fmt.Sprint("apparmor-", abi), apparmor.ProfileName), profile, err)
	}
}

func write(name string, profile []byte, err error) {
	name = filepath.Join(os.Args[1], name)
	if err == nil {
		err = errors.Join(os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, profile, 0o644))
	}
	if err != nil {
		log.Fatalf("writing %s: %v", name, err)
	}
}
