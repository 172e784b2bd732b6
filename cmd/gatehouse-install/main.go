// Command gatehouse-install pushes a release's images to a registry, and installs its chart.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"

	"gatehouse.dev/gatehouse/internal/text"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := newInstaller().ExecuteContext(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "error:", text.Escape(err.Error()))
		os.Exit(1)
	}
}
