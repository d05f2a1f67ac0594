package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/streamgauge/streamgauge/internal/engine/launch"
)

const llama, vllm = "llama-server", "vllm"

func checkEngineName(name string) error {
	if name != llama && name != vllm {
		return fmt.Errorf("the engine must be %s or %s", llama, vllm)
	}
	return nil
}

// realCommand starts a real engine with a real model.
func realCommand(name, flags string) []string {
	script, _ := filepath.Abs("internal/test/e2e/testdata/engines/start-" + name) // else the start says what is wrong
	return append([]string{"env", "MODEL=smollm2", script, launch.PortMark}, strings.Fields(flags)...)
}

func startReal(ctx context.Context, name, flags string) (*launch.Process, error) {
	return launch.Start(ctx, ctx, launch.Command{Args: realCommand(name, flags), StartupTimeout: 20 * time.Minute})
}

func withReal(ctx context.Context, name, flags string, use func(url string) error) error {
	engine, err := startReal(ctx, name, flags)
	if err != nil {
		return err
	}
	return errors.Join(use(engine.URL), engine.Stop(context.WithoutCancel(ctx)))
}
