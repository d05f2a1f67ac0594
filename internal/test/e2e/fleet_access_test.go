//go:build unix

package e2e

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"net"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/streamgauge/streamgauge/replay"
)

// Every password has "zq9", which no random id can: those are in base 32, without a 9.
const redisPassword = "zq9/secret"

// checkProblem requires a proxy that serves, and names the cause but no password.
func checkProblem(t *testing.T, want string, args ...string) {
	t.Helper()
	s := serve(t, append(args, "--upstream", simulated(t))...)
	s.chat()
	s.awaitLog("cannot share records.*" + want)
	_, status := get(s.admin + "/api/v1/fleet")
	if said := s.log() + string(status); strings.Contains(said, "zq9") {
		t.Errorf("a password is shown in:\n%s", said)
	}
}

// checkShared requires a record and a run to pass between two replicas.
func checkShared(t *testing.T, args ...string) []*server {
	t.Helper()
	all := replicas(t, 2, append(args, "--upstream", "gpu="+simulated(t))...)
	all[1].record(all[0].chat())
	id := all[0].startWhenFree(endlessPlan).ID
	all[1].awaitRun(id, replay.StatusRunning)
	all[1].onRuns(http.MethodPost, "/"+id+"/cancel", "", http.StatusOK)
	all[1].awaitRun(all[1].startWhenFree(shortPlan).ID, replay.StatusCompleted)
	all[1].onRuns(http.MethodDelete, "/"+id, "", http.StatusOK)
	await(t, "the removal", func() bool {
		status, _ := get(all[0].admin + "/api/v1/runs/" + id)
		return status == http.StatusNotFound
	})
	return all
}

func TestPasswordsAndTheManualsACLUser(t *testing.T) {
	rules := regexp.MustCompile(`(?m)^ACL SETUSER (.+)$`).FindStringSubmatch(deployed("docs/fleet.md"))[1]
	for _, kind := range []string{"REDIS", "VALKEY"} {
		t.Run(kind, func(t *testing.T) {
			address := newRedis(t, kind, "requirepass zq9default", "user "+rewrite(t, rules, "PASSWORD", redisPassword)).start().address()
			for _, s := range checkShared(t, "--redis", "redis://streamgauge@"+address+"/1", "--redis-password-file", writeFile(t, "password", "\ufeff"+redisPassword+"\r\n")) {
				is(t, "a problem was logged", new(strings.Contains(s.log(), "cannot share")), false)
			}
			checkProblem(t, "refused the user or password", "--redis", "redis://:zq9wrong@"+address)
			checkProblem(t, "needs a password", "--redis", address)
			checkProblem(t, "ACL rules", "--redis", "redis://streamgauge:zq9%2Fsecret@"+address, "--redis-prefix", "other:")
			checkProblem(t, "no database", "--redis", "redis://:zq9default@"+address+"/99")
		})
	}
}

func TestAWrongRedisURL(t *testing.T) {
	cmd := streamgauge(t, t.TempDir(), "serve", "--upstream", simulated(t), "--redis", "redis://me:"+redisPassword+"@127.0.0.1:1")
	out, _ := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != 2 || !strings.Contains(string(out), "percent-encode") || strings.Contains(string(out), "zq9") {
		t.Errorf("exit code %d: %s", cmd.ProcessState.ExitCode(), out)
	}
	checkProblem(t, "not Redis", "--redis", "redis://:zq9@"+strings.TrimPrefix(simulated(t), "http://"))
}

func TestRedisOverTLSWithAClientsCertificate(t *testing.T) {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{
		NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, IsCA: true, BasicConstraintsValid: true,
	}
	template.Subject.CommonName = "test"
	file := writeFile(t, "both.pem",
		string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: must(x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key))}))+
			string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(key))})))
	address := newRedis(t, "REDIS", "port 0", "tls-port PORT", "tls-cert-file "+file, "tls-key-file "+file, "tls-ca-cert-file "+file).start().address()
	checkShared(t, "--redis", "rediss://"+address, "--redis-ca", file, "--redis-cert", file)
	checkProblem(t, "--redis-ca", "--redis", "rediss://"+address)
	checkProblem(t, "--redis-cert", "--redis", "rediss://"+address, "--redis-ca", file)
	checkProblem(t, "rediss://", "--redis", "redis://"+address)
}

func TestSentinelLeadsReplicasToANewMaster(t *testing.T) {
	secured := []string{"requirepass zq9", "masterauth zq9", `save ""`, "repl-diskless-sync-delay 0"}
	master := newRedis(t, "REDIS", secured...).start()
	standby := newRedis(t, "REDIS", append(secured, "replicaof 127.0.0.1 "+master.port)...).start()
	standby.awaitLog("Finished with success")
	sentinel := newRedis(t, "REDIS", "requirepass zq9sentinel", "sentinel monitor main 127.0.0.1 "+master.port+" 1", "sentinel auth-pass main zq9",
		"sentinel down-after-milliseconds main 2000", "sentinel failover-timeout main 5000").start("--sentinel")
	sentinel.awaitLog("+slave")
	url := "redis://:zq9@" + sentinel.address() + "?sentinel_password=zq9sentinel&master_name="
	checkProblem(t, "master_name", "--redis", url+"misspelt")

	all := replicas(t, 2, replicaArgs(url+"main", simulated(t))...)
	l := startLoad(t, all...)
	all[0].record(all[1].chatAmong(l))
	master.kill()
	l.more(20, all...)
	l.stop()
	sentinel.awaitLog("+switch-master")
	checkAgree(t, l.ids(), all...)
}
