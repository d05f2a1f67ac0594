package fleet

import "context"

// Step does one round of what a started fleet does, and reports whether more is waiting.
func (f *Fleet) Step(ctx context.Context, hooks Hooks) (more bool, err error) {
	f.hooks = hooks
	more, err = f.step(ctx, true)
	f.noteHealth(ctx, err)
	return more, err
}
