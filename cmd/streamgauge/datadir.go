package main

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"time"

	"github.com/adrg/xdg"
	"github.com/spf13/pflag"

	"github.com/streamgauge/streamgauge/internal/store"
)

func defaultDataDir() string { return filepath.Join(xdg.DataHome, "streamgauge") }

// read runs use on the store, or on an empty one if there is none yet.
func (a *app) read(ctx context.Context, use func(*store.Store) error) error {
	s, err := store.OpenReadOnly(ctx, a.dataDir)
	if errors.Is(err, fs.ErrNotExist) {
		s, err = store.Empty(ctx)
	}
	if err != nil {
		return err
	}
	return storeError(errors.Join(use(s), s.Close()))
}

// write runs use on the store, which it creates if need be.
func (a *app) write(ctx context.Context, use func(*store.Store) error) error {
	s, err := store.Open(ctx, a.dataDir)
	if err != nil {
		return err
	}
	return storeError(errors.Join(use(s), s.Close()))
}

// storeError gives the user's own mistakes their exit code.
func storeError(err error) error {
	if _, mistaken := errors.AsType[store.InputError](err); mistaken || errors.Is(err, store.ErrNotFound) {
		return badInput(err)
	}
	return err
}

func addFilterFlags(flags *pflag.FlagSet) {
	flags.String("since", "", "only from this `TIME` on: 2h, 7d, 2026-03-01 or 2026-03-01T14:30")
	flags.String("until", "", "only before this `TIME`")
	markFlagOnly(flags, "since", "until")
	for _, d := range store.Dimensions() {
		flags.String(d.Name, "", "filter by "+d.Help)
		markFlagOnly(flags, d.Name)
	}
}

func filterOf(flags *pflag.FlagSet) (store.Filter, error) {
	f, err := store.ParseFilter(func(name string) string { return flags.Lookup(name).Value.String() }, time.Now())
	return f, storeError(err)
}

func filters(f store.Filter) bool { return len(f.Equal) > 0 || !f.Since.IsZero() || !f.Until.IsZero() }

// sayEmpty explains a result without records.
func (a *app) sayEmpty(f store.Filter) {
	if filters(f) {
		a.page(a.stdout).Say("No request in %s matches the filters.", a.dataDir)
		return
	}
	a.page(a.stdout).Say("No requests yet in %s. Run `streamgauge serve --upstream URL` and point a client at it, "+
		"or give the server's --data-dir.", a.dataDir)
}
