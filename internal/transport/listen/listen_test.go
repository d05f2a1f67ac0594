package listen

import (
	"net"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/streamgauge/streamgauge/internal/transport/upload"
)

// everyInterface only says that it listens there.
type everyInterface struct{ net.Listener }

func (everyInterface) Addr() net.Addr { return &net.TCPAddr{IP: net.IPv4zero} }

func TestAllowHostTurnsTheHostCheckOnOffLoopback(t *testing.T) {
	for _, c := range []struct {
		allowed []string
		host    string
		refused bool
	}{{nil, "other.example", false}, {[]string{"mine"}, "other.example", true}, {[]string{"mine"}, "mine:8400", false}, {[]string{"mine"}, "localhost", false}} {
		res := httptest.NewRecorder()
		Server(everyInterface{}, http.NotFoundHandler(), c.allowed, &upload.Watch{}).Handler.ServeHTTP(res, httptest.NewRequest(http.MethodGet, "http://"+c.host, nil))
		if (res.Code == http.StatusForbidden) != c.refused {
			t.Errorf("%+v: got %d", c, res.Code)
		}
	}
}
