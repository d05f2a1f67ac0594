// Package compat tests the built streamgauge program between real clients or load tools and a real engine.
// The tests skip unless the environment names both. .ci/matrix does so; see docs/compatibility.md.
package compat
