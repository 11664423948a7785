package localstack

import "syscall"

// dieWithParent has the kernel end the child, even after a kill -9 or a test that timed out.
func dieWithParent() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
