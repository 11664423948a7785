package harness

import (
	"fmt"
	"os"
	"strings"
	"time"
)

// CPUTime returns the user and system time that a process has used. It needs Linux.
func CPUTime(pid int) (time.Duration, error) {
	const tick = 10 * time.Millisecond
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return 0, err
	}
	_, afterName, _ := strings.Cut(string(stat), ") ")
	// These are utime and stime in proc(5), counted from the field after the process's name.
	const userField, systemField = 11, 12
	fields := strings.Fields(afterName)
	var user, system int64
	_, err = fmt.Sscan(fields[userField]+" "+fields[systemField], &user, &system)
	return time.Duration(user+system) * tick, err
}

// PeakMiB returns the most resident memory that a process has had. It needs Linux.
func PeakMiB(pid int) (float64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kib float64
	_, err = fmt.Sscan(rest, &kib)
	return kib / 1024, err
}
