package tune

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/streamgauge/streamgauge/internal/analysis/explain"
	"github.com/streamgauge/streamgauge/internal/engine"
	"github.com/streamgauge/streamgauge/meter"
)

// A role says what a knob does, and so when a value is worth a trial.
type role int

const (
	anything     role = iota // the user's own flag
	switchesOn               // the prefix cache
	setsSlots                // how many requests run at once
	keepsPrompts             // how well the cache does
	sizesSteps               // how many prompt tokens go in a step
)

// The values of a flag that takes none.
const on, off = "true", "false"

// A knob is a flag that may be turned.
type knob struct {
	flag string
	role role
	// values are in order, and usual is the engine's default.
	values []string
	usual  string
	// short is its other name, opposite turns it off, and companion must come with it.
	short, opposite, companion string
	// cures is the cause of the findings that call for it.
	cures string
}

// knobsOf leaves alone what changes answers, such as the precision of the cache, and what takes the GPU's memory.
func knobsOf(kind engine.Kind) []knob {
	queue, evicted, stall := string(explain.Queue), string(meter.CauseNotReused), string(explain.OtherPrefill)
	values := strings.Fields
	switch kind {
	case engine.LlamaCpp:
		return []knob{
			{flag: "--cache-prompt", opposite: "--no-cache-prompt", role: switchesOn, values: values(on), usual: on,
				cures: evicted},
			// Without one shared context, more slots would each have a smaller window.
			{flag: "--parallel", short: "-np", companion: "--kv-unified", role: setsSlots,
				values: values("1 2 4 8 16 32 64"), usual: "4", cures: queue},
			{flag: "--slot-prompt-similarity", short: "-sps", role: keepsPrompts, values: values("0.1 0.9"), usual: "0.1",
				cures: evicted},
			{flag: "--cache-ram", short: "-cram", role: keepsPrompts, values: values("8192"), usual: "8192", cures: evicted},
			{flag: "--batch-size", short: "-b", role: sizesSteps, values: values("128 512 2048"), usual: "2048", cures: stall},
			{flag: "--ubatch-size", short: "-ub", role: sizesSteps, values: values("512 2048"), usual: "512"},
		}
	case engine.VLLM:
		return []knob{
			{flag: "--enable-prefix-caching", opposite: "--no-enable-prefix-caching", role: switchesOn, values: values(on),
				usual: on, cures: evicted},
			{flag: "--max-num-seqs", role: setsSlots, values: values("1 2 4 8 16 32 64 128 256"), usual: "256", cures: queue},
			{flag: "--max-num-batched-tokens", role: sizesSteps, values: values("512 2048 8192"), usual: "2048", cures: stall},
		}
	}
	return nil
}

// kindOf goes by the first word that names an engine, since a model's name may name another.
func kindOf(command []string) engine.Kind {
	for _, word := range command {
		switch word = strings.ToLower(word); {
		case strings.Contains(filepath.Base(word), "llama-server"):
			return engine.LlamaCpp
		case strings.Contains(word, "vllm"):
			return engine.VLLM
		case strings.Contains(word, "llama.cpp"):
			return engine.LlamaCpp
		}
	}
	return ""
}

// dashed is a flag's name, however the user wrote it. One dash stays one.
func dashed(name string) string {
	if strings.HasPrefix(name, "-") && !strings.HasPrefix(name, "--") {
		return name
	}
	return "--" + strings.ReplaceAll(strings.TrimLeft(name, "-"), "_", "-")
}

func (k knob) name() string { return strings.TrimLeft(k.flag, "-") }

func (k knob) isNamed(name string) bool {
	return dashed(name) == k.flag || (k.short != "" && (name == k.short || "-"+name == k.short))
}

func (k knob) isSwitch() bool { return k.opposite != "" || k.values[0] == on || k.values[0] == off }

// limited applies ranges like parallel=2,4, and drops the knobs that are to be kept as they are.
func limited(knobs []knob, ranges, kept []string) ([]knob, error) {
	for _, text := range ranges {
		name, list, _ := strings.Cut(text, "=")
		values := strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ' ' })
		if strings.Trim(name, "- ") == "" || len(values) == 0 {
			return nil, fmt.Errorf("--range: %q is not a flag with its values, like parallel=2,4,8", text)
		}
		at := slices.IndexFunc(knobs, func(k knob) bool { return k.isNamed(name) })
		if at < 0 {
			at, knobs = len(knobs), append(knobs, knob{flag: dashed(name)})
		}
		k := &knobs[at]
		if k.values = values; k.role == setsSlots || k.role == sizesSteps {
			if slices.ContainsFunc(values, func(value string) bool { return number(value) < 1 }) {
				return nil, fmt.Errorf("--range: %s takes whole numbers above 0, like %s=2,4,8", k.flag, k.name())
			}
			slices.SortFunc(k.values, func(a, b string) int { return number(a) - number(b) })
		} else if k.opposite != "" && slices.ContainsFunc(values, func(v string) bool { return v != on && v != off }) {
			return nil, fmt.Errorf("--range: %s takes true or false", k.flag)
		}
	}
	for _, name := range kept {
		at := slices.IndexFunc(knobs, func(k knob) bool { return k.isNamed(name) })
		if at < 0 {
			return nil, fmt.Errorf("--keep: %s is not turned anyway; --dry-run lists what is", dashed(name))
		}
		knobs = slices.Delete(knobs, at, at+1)
	}
	return knobs, nil
}

// number is zero for what is no whole number.
func number(value string) int {
	n, _ := strconv.Atoi(value)
	return n
}

// take splits a command into the knob's value there and the other words.
func (k knob) take(command []string) (value string, rest []string) {
	value = k.usual
	if k.isSwitch() && value == "" {
		value = off
	}
	for i := 0; i < len(command); i++ {
		name, given, joined := strings.Cut(command[i], "=")
		switch {
		case strings.HasPrefix(name, "--") && dashed(name) == k.opposite:
			value = off
		case !strings.HasPrefix(name, "-") || !k.isNamed(name):
			rest = append(rest, command[i])
		case k.isSwitch():
			value = on
		case joined || i == len(command)-1:
			value = given
		default:
			i++
			value = command[i]
		}
	}
	return value, rest
}

func (k knob) valueIn(command []string) string {
	value, _ := k.take(command)
	return value
}

// set gives the command with the knob at a value.
func (k knob) set(command []string, value string) []string {
	_, words := k.take(command)
	switch {
	case !k.isSwitch():
		words = append(words, k.flag, value)
	case value == on:
		words = append(words, k.flag)
	case k.opposite != "":
		words = append(words, k.opposite)
	}
	if k.companion != "" && !slices.Contains(words, k.companion) {
		words = append(words, k.companion)
	}
	return words
}
