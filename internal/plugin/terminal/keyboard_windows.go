package terminal

import (
	"os"

	"golang.org/x/sys/windows"
)

func discardInput(terminal *os.File) error {
	return windows.FlushConsoleInputBuffer(windows.Handle(terminal.Fd()))
}
