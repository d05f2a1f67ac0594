package admin

import (
	"errors"
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/streamgauge/streamgauge/internal/input"
	"github.com/streamgauge/streamgauge/internal/runs"
	"github.com/streamgauge/streamgauge/internal/store"
	"github.com/streamgauge/streamgauge/internal/transport/guard"
	"github.com/streamgauge/streamgauge/replay"
)

var errBadRequest = errors.New("bad request")

func refuse(c *gin.Context, status int, code, message string, mistakes ...guard.Mistake) {
	guard.Refuse(c.Writer, status, code, message, mistakes...)
	c.Abort()
}

// answer sends a handler's result as JSON, or its error under the right status.
func answer[T any](handle func(*gin.Context) (T, error)) gin.HandlerFunc {
	return func(c *gin.Context) {
		result, err := handle(c)
		_, badQuery := errors.AsType[store.InputError](err)
		mistakes := mistakesIn(err)
		switch {
		case err == nil:
			c.JSON(c.Writer.Status(), result) // 200 unless the handler chose another
		case errors.Is(err, runs.ErrConflict):
			refuse(c, http.StatusConflict, "conflict", err.Error())
		case badQuery, len(mistakes) > 0, input.IsMistake(err), errors.Is(err, errBadRequest):
			refuse(c, http.StatusBadRequest, "bad_request", err.Error(), mistakes...)
		case errors.Is(err, store.ErrNotFound):
			refuse(c, http.StatusNotFound, "not_found", err.Error())
		case errors.Is(err, runs.ErrUnavailable):
			refuse(c, http.StatusServiceUnavailable, "fleet_unavailable", err.Error())
		case errors.Is(err, runs.ErrNotStarted):
			refuse(c, http.StatusBadGateway, "run_not_started", err.Error())
		default:
			refuse(c, http.StatusInternalServerError, "internal", err.Error())
		}
	}
}

// mistakesIn finds every error that is about one field.
func mistakesIn(err error) (all []guard.Mistake) {
	switch e := err.(type) { //nolint:errorlint // errors.As would stop at the first
	case *replay.PlanError:
		return []guard.Mistake{{Field: e.Field, Message: e.Problem}}
	case *input.FieldError:
		return []guard.Mistake{{Field: e.Field, Message: e.Problem.Error()}}
	case interface{ Unwrap() error }:
		return mistakesIn(e.Unwrap())
	case interface{ Unwrap() []error }:
		for _, one := range e.Unwrap() {
			all = append(all, mistakesIn(one)...)
		}
	}
	return all
}
