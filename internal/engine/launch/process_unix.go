//go:build unix

package launch

import (
	"os"
	"os/exec"
	"strconv"
	"syscall"
)

// isolate gives the engine a process group, which holds its workers too and
// keeps the terminal's Ctrl-C from it.
func isolate(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} }

// guardScript waits for its input to close, and then stops group $1 within $2 seconds.
const guardScript = `read -r line
kill -s TERM -- "-$1"
waited=0
while kill -s 0 -- "-$1"; do
	[ "$waited" -lt "$2" ] || { kill -s KILL -- "-$1"; exit; }
	sleep 1
	waited=$((waited + 1))
done`

// guard has a shell stop the engine's group if streamgauge is killed outright.
// Linux's parent-death signal would not reach an engine behind a script.
func guard(p *os.Process) (dismiss func()) {
	seconds := strconv.Itoa(int(stopPatience.Seconds()))
	cmd := exec.Command("/bin/sh", "-c", guardScript, "streamgauge-guard", strconv.Itoa(p.Pid), seconds)
	isolate(cmd)
	if _, err := cmd.StdinPipe(); err != nil || cmd.Start() != nil {
		return func() {} // an image may have no shell
	}
	return func() { _, _ = cmd.Process.Kill(), cmd.Wait() } // Wait can only report the kill
}

func signalAll(p *os.Process, kill bool) {
	signal := syscall.SIGTERM
	if kill {
		signal = syscall.SIGKILL
	}
	_ = syscall.Kill(-p.Pid, signal) // Stop sees whether it worked
}

func workersLeft(p *os.Process) bool { return syscall.Kill(-p.Pid, 0) == nil }
