// Command standinharness stands in for Claude Code in the tests. See docs/development/stand-in-harness.md.
package main

import (
	"os"

	"gatehouse.dev/gatehouse/hack/standinharness/standin"
)

func main() {
	os.Exit(standin.Run(os.Args[1:], os.Getenv, os.Stdin, os.Stdout, os.Stderr))
}
