//go:build ignore

// Command defaultprofile loads containerd's default AppArmor profile under the given name, as containerd does for its
// first pod. guest.sh builds it in containerd's module.
package main

import (
	"log"
	"os"

	"github.com/containerd/containerd/v2/contrib/apparmor"
)

func main() {
	if err := apparmor.LoadDefaultProfile(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}
