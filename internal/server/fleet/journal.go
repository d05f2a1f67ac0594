package fleet

import (
	"context"
	"log/slog"
	"time"
)

// journal logs without repeating itself. It belongs to one goroutine.
type journal struct {
	log *slog.Logger
	// writing is full while a line is being written.
	writing chan struct{}
	warned  map[string]time.Time // by subject
	// causes have been logged since sharing was last said to work. It is nil before the first attempt.
	causes map[string]bool
}

func newJournal(log *slog.Logger) journal {
	return journal{log: log, writing: make(chan struct{}, 1), warned: map[string]time.Time{}}
}

// say drops lines while nobody reads the log, which must hold up neither sharing nor a stop.
func (j *journal) say(level slog.Level, message string, args ...any) {
	select {
	case j.writing <- struct{}{}:
	default:
		return
	}
	written := make(chan struct{})
	go func() {
		j.log.Log(context.Background(), level, message, args...)
		<-j.writing
		close(written)
	}()
	select {
	case <-written:
	case <-time.After(time.Second):
	}
}

func (j *journal) warnOnce(about, message string) {
	if j.warned[about].IsZero() {
		j.warnSeldom(about, message)
	}
}

// warnSeldom logs a subject at most once a minute, and reports whether it did.
func (j *journal) warnSeldom(about, message string) bool {
	if time.Since(j.warned[about]) < time.Minute {
		return false
	}
	j.warned[about] = time.Now()
	j.say(slog.LevelWarn, message)
	return true
}

// noteHealth logs each cause of failure once, and then once that all works again.
func (f *Fleet) noteHealth(ctx context.Context, err error) {
	defer f.noteStatus(ctx, err)
	if err == nil {
		if f.causes == nil || len(f.causes) > 0 {
			f.causes = map[string]bool{}
			f.say(slog.LevelInfo, "sharing records through Redis at "+f.Server.Address, "replica", f.Replica)
		}
		return
	}
	if f.causes == nil {
		f.causes = map[string]bool{}
	}
	cause, advice := f.Server.advise(err)
	if !f.causes[cause] && f.warnSeldom(cause, "cannot share records through Redis at "+
		f.Server.Address+": "+advice+". Traffic is unaffected, and records wait here until it works") {
		f.causes[cause] = true
	}
}
