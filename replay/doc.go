// Package replay measures an engine under made-up load. A suite's workload
// gives requests, its load shape says when, the proxy measures them as it does
// live traffic, and every figure of the [Run] comes from their records.
//
// docs/replay.md defines each setting and field.
package replay
