package fleet_test

import (
	"crypto/tls"
	"net/url"
	"strings"
	"testing"

	"github.com/alicebob/miniredis/v2"

	"github.com/streamgauge/streamgauge/internal/server/fleet"
)

func TestURLsAsPeopleWriteThem(t *testing.T) {
	for given, want := range map[string]string{
		"cache": "cache:6379", " 10.0.0.5:7000\n": "10.0.0.5:7000", "redis://me:zq7@cache/2": "cache:6379",
		"valkeys://:zq7@cache:1/": "cache:1", "unix://:zq7@/run/redis.sock": "/run/redis.sock", "redis://:zq7@x@[::1]": "[::1]:6379",
		"redis://:zq7@one?master_name=m&addr=two:26379&sentinel_password=zq7": "one:26379 (master m)",
	} {
		if s, err := fleet.ParseServer(given, "", nil); err != nil || s.Address != want {
			t.Errorf("%q gives %q, %v; want %q", given, s.Address, err, want)
		}
	}
}

func TestAWrongURLNamesTheCauseAndNotThePassword(t *testing.T) {
	for given, want := range map[string]string{
		"redis://:zq7/x@cache": "percent-encode", "redis://me:123#zq7@cache": "percent-encode", "redis://:1?zq7@cache": "percent-encode",
		"redis://:zq7%@cache": "percent-encode", "redis://:zq7 x@cache": "percent-encode", "redis://me:zq7": "percent-encode",
		"http://:zq7@cache": "the scheme must be", "redis://:zq7@cache/one": "database's number", "redis://cache?password=zq7": "parameter is unknown",
		"redis://cache?sentinel_password=zq7": "master_name", "cache,password=zq7": "not a URL", "cache;password=zq7": "not a URL",
	} {
		if _, err := fleet.ParseServer(given, "", nil); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "zq7") {
			t.Errorf("%q gives %v, want %q", given, err, want)
		}
	}
	if _, err := fleet.ParseServer("cache", "", &tls.Config{}); err == nil || !strings.Contains(err.Error(), "rediss://") {
		t.Errorf("certificates without TLS give %v", err)
	}
}

func FuzzParseServer(f *testing.F) {
	for _, seed := range []string{"plain", "a/b", "1#", "?x=", "%zz", "@@", "://"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, password string) {
		password = "zq7" + password + "zq7"
		s, err := fleet.ParseServer("redis://me:"+password+"@cache", "", nil)
		if (err != nil && strings.Contains(err.Error(), "zq7")) || (err == nil && s.Address != "cache:6379") {
			t.Errorf("got %q, %v", s.Address, err)
		}
		if _, err := fleet.ParseServer("redis://"+url.UserPassword("me", password).String()+"@cache", "", nil); err != nil {
			t.Errorf("encoded: %v", err)
		}
	})
}

func TestAnotherProgramsKeyIsNamedAsTheCause(t *testing.T) {
	redis := miniredis.RunT(t)
	check(redis.Set("sg:replicas", "theirs"))
	a := join(t, redis, "a")
	if _, err := a.step(); err == nil || must(redis.Get("sg:replicas")) != "theirs" {
		t.Errorf("got %v", err)
	}
	a.checkSaid(1, "--redis-prefix")
}
