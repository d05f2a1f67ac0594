package screen

import "syscall"

// endWithParent covers a streamgauge that is killed outright.
func endWithParent(attributes *syscall.SysProcAttr) { attributes.Pdeathsig = syscall.SIGTERM }
