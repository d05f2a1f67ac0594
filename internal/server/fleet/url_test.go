package fleet

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http/httptest"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/alicebob/miniredis/v2"
)

func ping(t *testing.T, url string, certificates *tls.Config) error {
	t.Helper()
	s, err := ParseServer(url, "", certificates)
	if err != nil {
		t.Fatalf("%s: %v", url, err)
	}
	client := s.client()
	defer func() { _ = client.Close() }()
	return client.Ping(t.Context()).Err()
}

func TestSkipVerifyDecidesWhetherAnUnknownCertificateIsTaken(t *testing.T) {
	lender := httptest.NewTLSServer(nil)
	lender.Close()
	server := miniredis.NewMiniRedis()
	if err := server.StartTLS(&tls.Config{Certificates: lender.TLS.Certificates}); err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	for _, own := range []*tls.Config{nil, {Certificates: lender.TLS.Certificates}} {
		if err := ping(t, "rediss://"+server.Addr()+"?skip_verify=true", own); err != nil {
			t.Errorf("with skip_verify: %v", err)
		}
		for _, query := range []string{"", "?skip_verify=false"} {
			if err := ping(t, "rediss://"+server.Addr()+query, own); !strings.Contains(fmt.Sprint(err), "x509") {
				t.Errorf("with %q: got %v, want a refused certificate", query, err)
			}
		}
	}
	_, err := ParseServer("rediss://cache?skip_verify=true", "", &tls.Config{RootCAs: x509.NewCertPool()})
	if !strings.Contains(fmt.Sprint(err), "--redis-ca") {
		t.Errorf("with an authority to trust: %v", err)
	}
}

func TestAUserWithoutAPasswordIsNotTakenForTheDefaultUser(t *testing.T) {
	server := miniredis.RunT(t)
	server.RequireUserAuth("me", "password")
	// NOAUTH is the answer to a client that named nobody.
	for user, want := range map[string]string{"me": "WRONGPASS", "default": "NOAUTH"} {
		if err := ping(t, "redis://"+user+"@"+server.Addr(), nil); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %s", user, err, want)
		}
	}
}

// inEffect has the plain settings of the client that a URL gives.
func inEffect(t *testing.T, url string) string {
	t.Helper()
	s, err := ParseServer(url, "", nil)
	if err != nil {
		t.Fatalf("%s: %v", url, err)
	}
	client := s.client()
	defer func() { _ = client.Close() }()
	settings := []any{client.Options().TLSConfig.InsecureSkipVerify}
	for _, value := range reflect.ValueOf(*client.Options()).Fields() {
		if value.CanInt() || value.Kind() == reflect.Bool || value.Kind() == reflect.String {
			settings = append(settings, value)
		}
	}
	return fmt.Sprintln(settings...)
}

func TestEveryOptionThatIsAcceptedTakesEffectAndIsInTheManual(t *testing.T) {
	address := miniredis.RunT(t).Addr() // min_idle_conns connects at once
	for _, name := range connectionOptions {
		for _, sentinel := range []string{"", "master_name=m&"} {
			base, value := "rediss://"+address+"?"+sentinel, "7"
			switch name {
			case "skip_verify", "auth_empty_password", "pool_fifo":
				value = "true"
			case "protocol":
				value = "2"
			case "conn_max_lifetime_jitter":
				base += "conn_max_lifetime=1h&"
			}
			if url := base + name + "=" + value; inEffect(t, url) == inEffect(t, base) {
				t.Errorf("%s is accepted and ignored", url)
			}
		}
	}
	manual, err := os.ReadFile("../../../docs/fleet.md")
	for _, name := range slices.Concat(connectionOptions, sentinelOptions) {
		if !strings.Contains(string(manual), "`"+name+"`") {
			t.Errorf("the manual lacks %s: %v", name, err)
		}
	}
}

func TestWhatWouldBeIgnoredIsRefusedOrNamed(t *testing.T) {
	cases := map[string]string{
		"redis://cache?skip_verify=true":                 "rediss://",
		"rediss://cache?skip_verify=zq7":                 "skip_verify has a wrong value",
		"rediss://cache?skip_verify=true;db=1":           "join them with &",
		"rediss://cache?skip_verify=%zq7":                "percent-encode",
		"rediss://cache#skip_verify=true":                "after a #",
		"redis://one?master_name=m&sentinel_password=#7": "after a #",
		"redis://cache?db=1&db=2":                        "db is given twice",
		"redis://cache/1?db=2":                           "different databases",
		"redis://cache?protocol=4":                       "2 or 3",
		"redis://cache?conn_max_lifetime_jitter=1s":      "add conn_max_lifetime",
		"redis://c?idle_timeout=1&conn_max_idle_time=2":  "repeats another",
		"redis://cache?zq7=1":                            "parameter is unknown",
		"unix://run/redis.sock":                          "three slashes",
		"unix:///run/redis.sock?master_name=m":           "not by a socket",
	}
	for _, name := range fixedOptions {
		s, err := ParseServer("redis://cache?"+name+"=1", "", nil)
		if err != nil || !slices.Equal(s.Ignored, []string{name}) {
			t.Errorf("%s gives %v, and a warning of %v", name, err, s.Ignored)
		}
	}
	for url, want := range cases {
		_, err := ParseServer(url, "", nil)
		if said := fmt.Sprint(err); !strings.Contains(said, want) || strings.Contains(said, "zq7") {
			t.Errorf("%s gives %v, want %q", url, err, want)
		}
	}
}
