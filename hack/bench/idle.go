package main

import (
	"log"
	"time"

	"github.com/prometheus/procfs"
)

// waitForIdleCPU returns once the Events, deletions and containers that trail a burst of work have left the cores
// idle. They would otherwise slow what is measured next, and a slow baseline would make the ratio look too good.
func waitForIdleCPU() {
	const window, windows, mostBusy = 2 * time.Second, 30, 0.2
	for range windows {
		busyBefore, idleBefore := cpuTimes()
		time.Sleep(window)
		if busy, idle := cpuTimes(); busy-busyBefore < mostBusy*(busy-busyBefore+idle-idleBefore) {
			return
		}
	}
	log.Println("The machine stays busy, which skews what follows")
}

// cpuTimes are zero if they cannot be read.
func cpuTimes() (busy, idle float64) {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return 0, 0
	}
	stat, _ := proc.Stat()
	return stat.CPUTotal.User + stat.CPUTotal.Nice + stat.CPUTotal.System, stat.CPUTotal.Idle
}
