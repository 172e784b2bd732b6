package uicmd

import (
	"fmt"
	"html"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
)

const forwardingPage = `<!DOCTYPE html>
<html lang="en"><meta charset="utf-8"><title>Gatehouse</title>
<meta http-equiv="refresh" content="0; url=%[1]s">
<a href="%[1]s">Open the Gatehouse console</a></html>
`

// findOpener returns the command that shows a file on the user's screen, or nil if there is no screen.
func findOpener() []string {
	switch {
	case os.Getenv("SSH_CONNECTION") != "":
		return nil
	case runtime.GOOS == "darwin":
		return []string{"open"}
	case runtime.GOOS == "windows":
		return []string{"rundll32", "url.dll,FileProtocolHandler"}
	case os.Getenv("DISPLAY") != "" || os.Getenv("WAYLAND_DISPLAY") != "":
		return []string{"xdg-open"}
	}
	return nil
}

// openInBrowser opens a private file that forwards to link, because other users of the machine can read a command line.
// remove deletes the file, and is never nil.
func openInBrowser(opener []string, link string) (remove func(), err error) {
	file, err := os.CreateTemp(readableByBrowser(), "gatehouse-ui-*.html")
	if err != nil {
		return func() {}, err
	}
	remove = func() { _ = os.Remove(file.Name()) } // It may be gone already.
	_, err = fmt.Fprintf(file, forwardingPage, html.EscapeString(link))
	if closeErr := file.Close(); err == nil {
		err = closeErr
	}
	if err != nil {
		return remove, err
	}
	cmd := exec.Command(opener[0], append(opener[1:], file.Name())...)
	detach(cmd)
	if err := cmd.Start(); err != nil {
		return remove, err
	}
	go func() { _ = cmd.Wait() }() // It may last as long as the browser. The link is on the screen in any case.
	return remove, nil
}

// readableByBrowser returns a directory for the file. A browser that is a snap, as on Ubuntu, has a /tmp of its own.
func readableByBrowser() string {
	if home, err := os.UserHomeDir(); err == nil {
		if _, err := os.Stat(filepath.Join(home, "snap")); err == nil {
			return home
		}
	}
	return os.TempDir()
}
