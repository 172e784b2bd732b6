// Command kubectl-gatehouse is the kubectl plugin of Gatehouse.
package main

import (
	"context"
	"os"

	"k8s.io/cli-runtime/pkg/genericiooptions"

	"gatehouse.dev/gatehouse/internal/plugin"
)

func main() {
	os.Exit(plugin.Run(context.Background(), os.Args[1:], genericiooptions.IOStreams{In: os.Stdin, Out: os.Stdout, ErrOut: os.Stderr}))
}
