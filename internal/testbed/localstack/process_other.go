//go:build !linux

package localstack

import "syscall"

// Only Linux can end a child with its parent. Elsewhere it takes Close, or a Ctrl-C to the process group.
func dieWithParent() *syscall.SysProcAttr { return nil }
