//go:build linux

// Command profiles writes the nodes' profiles into a directory, for those who install them another way.
package main

import (
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"gatehouse.dev/gatehouse/internal/apparmor"
	"gatehouse.dev/gatehouse/internal/manager/nodeprofile"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: profiles DIRECTORY")
	}
	for _, arch := range []string{"amd64", "arm64"} {
		profile, err := nodeprofile.SeccompFor(arch)
		write(filepath.Join("seccomp-"+arch, nodeprofile.SeccompPath), profile, err)
	}
	for _, abi := range []apparmor.ABI{apparmor.ABI3, apparmor.ABI4} {
		write(filepath.Join(fmt.Sprint("apparmor-", abi), apparmor.ProfileName), []byte(apparmor.Profile(abi)), nil)
	}
}

func write(name string, profile []byte, err error) {
	if err != nil {
		log.Fatalf("making %s: %v", name, err)
	}
	name = filepath.Join(os.Args[1], name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, profile, 0o644)); err != nil {
		log.Fatalf("writing %s: %v", name, err)
	}
}
