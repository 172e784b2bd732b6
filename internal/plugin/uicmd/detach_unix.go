//go:build unix

package uicmd

import (
	"os/exec"
	"syscall"
)

// detach keeps Ctrl-C from ending a browser that cmd starts.
func detach(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} }
