package launch

import (
	"os"
	"os/exec"
	"strconv"
)

func isolate(*exec.Cmd) {}

func guard(*os.Process) (dismiss func()) { return func() {} }

// signalAll always kills, since Windows cannot ask a console program to end.
func signalAll(p *os.Process, _ bool) {
	if exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(p.Pid)).Run() != nil {
		_ = p.Kill() // it fails only if the process has gone
	}
}

func workersLeft(*os.Process) bool { return false }
