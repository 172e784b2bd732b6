// Package uicmd implements kubectl gatehouse ui, which serves the web console on loopback.
package uicmd

import (
	"context"
	"flag"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/klog/v2"

	"gatehouse.dev/gatehouse/internal/client"
	"gatehouse.dev/gatehouse/internal/console"
	"gatehouse.dev/gatehouse/internal/console/signin"
	"gatehouse.dev/gatehouse/internal/plugin/cli"
	"gatehouse.dev/gatehouse/internal/plugin/terminal"
)

const (
	loopback = "127.0.0.1"
	// shutdownGrace is short, as browsers hold spare connections that the server would wait for.
	shutdownGrace = time.Second
)

type ui struct {
	streams   terminal.Streams
	port      uint16
	noBrowser bool
}

// NewUI returns the command ui.
func NewUI(streams terminal.Streams, cluster *cli.Cluster) *cobra.Command {
	u := &ui{streams: streams}
	cmd := &cobra.Command{
		Use:   "ui",
		Short: "Open the web console, with your own rights",
		Long: "Serves the web console on " + loopback + " until you press Ctrl-C. It acts as the user of your kubeconfig.\n" +
			"The link that it prints signs in one browser. It prints a new link whenever one is used.",
		Example:           "  kubectl gatehouse ui\n  kubectl gatehouse ui --context staging --port 8001 --no-browser",
		Args:              cli.ArgCount(0, 0),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, _ []string) error { return cluster.Use(cmd.Context(), u.run) },
	}
	cmd.Flags().Uint16Var(&u.port, "port", 0, "the `PORT` to listen on; by default a free one")
	cmd.Flags().BoolVar(&u.noBrowser, "no-browser", false, "only print the link")
	cluster.AddS3Flags(cmd)
	return cmd
}

func (u *ui) run(ctx context.Context, kube *client.Client) error {
	silenceClientGo()
	// Merely opening a page reads archives, so the reads are guarded unless a flag says how to reach S3.
	kube.S3.Direct = false
	user, err := kube.User(ctx)
	if err != nil {
		return fmt.Errorf("%w; check your network, the context and your credentials", err)
	}
	if err := kube.CheckInstalled(ctx); err != nil {
		return err
	}
	listener, err := net.Listen("tcp", fmt.Sprintf("%s:%d", loopback, u.port))
	if err != nil {
		return fmt.Errorf("%w; choose another --port, or leave it out", err)
	}
	defer func() { _ = listener.Close() }()
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	sessions, endSessions := context.WithCancel(context.WithoutCancel(ctx))
	defer endSessions()

	origin := &url.URL{Scheme: "http", Host: listener.Addr().String()}
	firstLink, firstLinkDone := context.WithCancel(ctx)
	defer firstLinkDone()
	token := signin.NewToken(origin, kube, func(next string) {
		firstLinkDone()
		u.streams.Notef("The link was used at %s. To sign in again, or in another browser, open:\n%s\n", time.Now().Format(time.TimeOnly), next)
	})
	u.streams.Notef("The console acts as %s until you press Ctrl-C. This link works once:\n", terminal.OneLine(user.Username))
	if err := u.streams.Print(token.Link() + "\n"); err != nil {
		return err
	}
	if os.Getenv("SSH_CONNECTION") != "" {
		u.streams.Notef("To open it from your own machine, first run there: ssh -N -L %s:%s THIS_HOST\n", origin.Port(), origin.Host)
	}
	if opener := findOpener(); opener != nil && !u.noBrowser {
		remove, err := openInBrowser(opener, token.Link())
		if err != nil {
			u.streams.Notef("warning: no browser was opened (%v); open the link yourself\n", err)
		}
		defer remove()
		context.AfterFunc(firstLink, remove)
	}
	handler := console.New(sessions, console.Options{Origin: origin, Namespaces: []string{kube.Namespace}, SignIn: token})
	return console.Serve(ctx, listener, acceptAliases(origin, handler), shutdownGrace)
}

// silenceClientGo keeps each broken watch out of the terminal; the pages say what is wrong. Unlike klog.SetLogger, these
// calls are safe while other goroutines log.
func silenceClientGo() {
	var settings flag.FlagSet
	klog.InitFlags(&settings)
	_ = settings.Set("stderrthreshold", "FATAL") // klog has this flag and this value.
	klog.SetOutput(io.Discard)
	klog.LogToStderr(false)
}
