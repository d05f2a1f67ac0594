// Package e2e tests the built streamgauge program: as a process, and in front
// of real engines, whose URLs come from the environment. docs/development.md
// says how to start them.
package e2e
