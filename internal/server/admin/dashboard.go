package admin

import (
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/streamgauge/streamgauge/internal/report/dashboard"
)

// serveDashboard needs no token: the files are the same on every server, and
// a browser must have them before it can ask for one.
func serveDashboard(router gin.IRoutes) {
	for _, file := range dashboard.Files() {
		router.Match([]string{http.MethodGet, http.MethodHead}, file.Path, func(c *gin.Context) {
			c.Header("Content-Security-Policy", dashboard.Policy)
			c.Data(http.StatusOK, file.ContentType, file.Body)
		})
	}
}
