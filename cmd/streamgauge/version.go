package main

import (
	"fmt"
	"runtime"
	"runtime/debug"
)

// version is what Go took from git: the tag, or else the commit's time and hash.
func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

// versionLine has the version as its second word, where deploy/release reads it.
func versionLine() string {
	return fmt.Sprintf("streamgauge %s %s %s/%s\n", version(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
}
