// Package admin serves the admin port: health, the dashboard, and the API over records and runs.
package admin

import (
	"net/http"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/streamgauge/streamgauge/internal/runs"
	"github.com/streamgauge/streamgauge/internal/runs/trace"
	"github.com/streamgauge/streamgauge/internal/server/fleet"
	"github.com/streamgauge/streamgauge/internal/server/watch"
	"github.com/streamgauge/streamgauge/internal/store"
	"github.com/streamgauge/streamgauge/internal/transport/guard"
	"github.com/streamgauge/streamgauge/proxy"
)

// Config holds what the admin port reads from.
type Config struct {
	Store    *store.Store
	Writer   *store.Writer
	Proxy    *proxy.Proxy
	Runs     *runs.Manager
	InFlight *InFlight
	Traces   *trace.Uploads
	// Fleet is nil without Redis.
	Fleet *fleet.Fleet
	// Watcher may be nil.
	Watcher *watch.Watcher
	// Metrics serves /metrics.
	Metrics http.Handler
	// ExplainSkipped counts the requests that were not explained. It may be nil.
	ExplainSkipped func() int64
	// RemoteSkipped counts other replicas' requests that came too fast to be remembered. It may be nil.
	RemoteSkipped func() int64
	Version       string
	// BaseURL is where clients reach the proxy.
	BaseURL string
	// Simulated says that the engine is the demo's.
	Simulated bool
	// Token, if set, is required on everything but /healthz and the dashboard's files.
	Token string
	// Keys are hidden in reports, besides whatever looks like one.
	Keys []string
}

type server struct{ Config }

// New returns the admin port's handler.
func New(config Config) http.Handler {
	s := server{config}
	router := gin.New()
	router.HandleMethodNotAllowed = true
	router.RedirectTrailingSlash = false // gin would answer before any guard
	router.Use(protectResponse)
	router.Match([]string{http.MethodGet, http.MethodHead}, "/healthz", text("ok\n"))
	serveDashboard(router)

	router.Use(s.requireToken)
	if s.Metrics != nil {
		router.GET("/metrics", refuseOtherSites, gin.WrapH(s.Metrics))
	}
	api := router.Group("/api/v1", refuseOtherSites)
	api.GET("/", text(index))
	api.GET("/requests", inTurn(), answer(s.listRequests))
	api.GET("/requests/:id", answer(s.getRequest))
	api.GET("/requests/:id/explain", inTurn(), answer(s.explainRequest))
	api.GET("/explain", inTurn(), answer(s.explainWindow))
	forecasting := inTurn()
	api.GET("/forecast", forecasting, answer(s.forecast))
	api.GET("/forecast/report", forecasting, answer(s.describeForecast))
	api.GET("/overview", inTurn(), answer(s.overview))
	api.GET("/in-flight", answer(s.listInFlight))
	api.GET("/summary", inTurn(), answer(s.summarize))
	api.GET("/upstreams", answer(s.listUpstreams))
	api.GET("/engines", answer(s.listEngines))
	api.GET("/samples", inTurn(), answer(s.listSamples))
	api.GET("/fleet", answer(s.fleetStatus))
	api.GET("/status", answer(s.status))
	api.GET("/runs", answer(s.listRuns))
	api.POST("/runs", answer(s.startRun))
	api.GET("/runs/:id", answer(s.getRun))
	api.POST("/runs/:id/cancel", answer(s.cancelRun))
	api.DELETE("/runs/:id", answer(s.removeRun))
	api.GET("/runs/:id/report", inTurn(), s.reported(s.describeRun))
	api.POST("/plans/report", inTurn(), answer(s.describePlan))
	api.POST("/traces", inTurn(), answer(s.keepTrace))
	api.GET("/compare", inTurn(), answer(s.compareRuns))
	api.GET("/compare/report", inTurn(), s.reported(s.describeComparison))

	router.NoRoute(func(c *gin.Context) {
		refuse(c, http.StatusNotFound, "not_found",
			"this is the admin port, and /api/v1/ lists its routes; clients use the proxy port")
	})
	router.NoMethod(func(c *gin.Context) {
		refuse(c, http.StatusMethodNotAllowed, "method_not_allowed", "this route takes "+c.Writer.Header().Get("Allow"))
	})
	return router
}

const index = `streamgauge admin port. Clients use the proxy port, not this one.

GET /healthz
GET /api/v1/requests
GET /api/v1/requests/{id}
GET /api/v1/requests/{id}/explain
GET /api/v1/summary
GET /api/v1/overview
GET /api/v1/in-flight
GET /api/v1/explain
GET /api/v1/forecast
GET /api/v1/upstreams
GET /api/v1/engines
GET /api/v1/samples
GET /api/v1/status
GET /api/v1/runs

The manual has the routes for metrics, the fleet, and starting and comparing runs.
`

func text(body string) gin.HandlerFunc {
	return func(c *gin.Context) { c.String(http.StatusOK, body) }
}

func protectResponse(c *gin.Context) {
	c.Header("Cache-Control", "no-store")
	c.Header("Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'")
	c.Header("Cross-Origin-Resource-Policy", "same-origin")
	c.Header("X-Content-Type-Options", "nosniff")
}

func (s server) requireToken(c *gin.Context) {
	if s.Token != "" && !guard.HasToken(c.Request, s.Token) {
		c.Header("WWW-Authenticate", `Bearer realm="streamgauge"`)
		refuse(c, http.StatusUnauthorized, "token_required",
			"send the admin token as the header Authorization: Bearer TOKEN")
	}
}

func refuseOtherSites(c *gin.Context) {
	if !guard.SameOrigin(c.Request) {
		refuse(c, http.StatusForbidden, "cross_origin", "pages on other sites may not use the admin API")
	}
}

// inTurn lets a route answer two callers at a time, so that no number of them can take the memory
// and the cores that traffic needs. The others wait, for as long as they care to.
func inTurn() gin.HandlerFunc {
	const atOnce, patience = 2, 30 * time.Second
	turns := make(chan struct{}, atOnce)
	return func(c *gin.Context) {
		select {
		case turns <- struct{}{}:
			defer func() { <-turns }()
			c.Writer = impatientWriter{c.Writer, patience}
			c.Next()
		case <-c.Request.Context().Done():
			c.Abort()
		}
	}
}

// impatientWriter keeps a caller that does not read its answer from keeping its turn.
type impatientWriter struct {
	gin.ResponseWriter
	patience time.Duration
}

func (w impatientWriter) Write(p []byte) (int, error) {
	control := http.NewResponseController(w.ResponseWriter)
	_ = control.SetWriteDeadline(time.Now().Add(w.patience)) // a writer without deadlines has no slow reader
	return w.ResponseWriter.Write(p)
}
