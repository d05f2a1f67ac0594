package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/adrg/xdg"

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
	return a.use(s, use)
}

// write runs use on the store, which it creates if need be.
func (a *app) write(ctx context.Context, use func(*store.Store) error) error {
	s, err := store.Open(ctx, a.dataDir)
	if err != nil {
		return err
	}
	return a.use(s, use)
}

func (a *app) use(s *store.Store, use func(*store.Store) error) error {
	err := use(s)
	if damage := s.Damage(); err == nil && damage.DamagedRecords > 0 {
		a.page(a.stderr).Damage(damage)
	}
	return errors.Join(err, s.Close())
}

// notFound adds where an id was looked for, and the command that lists the ids.
func (a *app) notFound(err error, lister string) error {
	if errors.Is(err, store.ErrNotFound) {
		return fmt.Errorf("%w in %s; `streamgauge %s` gives the ids", err, a.dataDir, lister)
	}
	return err
}

func (a *app) requestNotFound(err error) error {
	if errors.Is(err, store.ErrNotFound) {
		return fmt.Errorf("%w. One that is still in flight has no record yet", a.notFound(err, "requests"))
	}
	return err
}
