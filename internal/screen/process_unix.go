//go:build unix

package screen

import (
	"os"
	"os/exec"
	"syscall"
)

// isolate gives the engine a process group, which holds its workers too and
// keeps the terminal's Ctrl-C from it.
func isolate(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	endWithParent(cmd.SysProcAttr)
}

func signalAll(p *os.Process, kill bool) {
	signal := syscall.SIGTERM
	if kill {
		signal = syscall.SIGKILL
	}
	_ = syscall.Kill(-p.Pid, signal) // it fails only if all have gone
}

func anyLeft(p *os.Process, _ <-chan struct{}) bool { return syscall.Kill(-p.Pid, 0) == nil }
