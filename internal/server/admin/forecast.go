package admin

import (
	"errors"
	"fmt"
	"strings"

	"github.com/gin-gonic/gin"
	"github.com/spf13/pflag"

	"github.com/streamgauge/streamgauge/internal/analysis/forecast"
	"github.com/streamgauge/streamgauge/internal/analysis/recorded"
	"github.com/streamgauge/streamgauge/internal/input"
	"github.com/streamgauge/streamgauge/internal/report"
	"github.com/streamgauge/streamgauge/internal/runs/planfile"
)

// forecast takes the command's flags as parameters.
func (s server) forecast(c *gin.Context) (forecast.Answer, error) {
	var question forecast.Question
	var names []string
	var mistakes error
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	planfile.AddQuestionFlags(flags, &question)
	flags.VisitAll(func(flag *pflag.Flag) {
		name := strings.ReplaceAll(flag.Name, "-", "_")
		names = append(names, name)
		if given := c.Query(name); given != "" {
			if err := flag.Value.Set(given); err != nil {
				mistakes = errors.Join(mistakes, &input.FieldError{Field: name, Problem: err})
			}
		}
	})
	if err := errors.Join(mistakes, question.Validate()); err != nil {
		return forecast.Answer{}, fmt.Errorf("%w: %w", errBadRequest, err)
	}
	f, err := s.filter(c, names...)
	if err != nil {
		return forecast.Answer{}, err
	}
	return recorded.Forecast(c.Request.Context(), s.Store, f, question)
}

func (s server) describeForecast(c *gin.Context) (report.Report, error) {
	answer, err := s.forecast(c)
	return report.OfForecast(answer), err
}
