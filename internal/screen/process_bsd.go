//go:build unix && !linux

package screen

import "syscall"

// endWithParent has no way to do it here.
func endWithParent(*syscall.SysProcAttr) {}
