package redis_test

import (
	"fmt"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"brine/internal/config"
	"brine/internal/lang/value"
	"brine/internal/lang/yaml"
	"brine/internal/store"
	"brine/internal/store/storetest"
)

const certificates = `new() { name=$1; shift; openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=$name -keyout $name.key -out $name.crt "$@"; }
new ca; new other; new node -CA ca.crt -CAkey ca.key -addext subjectAltName=IP:127.0.0.1`

func shell(folder, script string) error {
	command := exec.Command("sh", "-ec", script)
	command.Dir = folder
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", script, err, output)
	}
	return nil
}

const client = "redis-cli --tls --cacert ca.crt --cert node.crt --key node.key "

func startServer(t *testing.T, folder string, more ...string) string {
	port := strconv.Itoa(storetest.FreePort(t))
	storetest.Start(
		t,
		&storetest.Process{
			Args: append([]string{"redis-server", "--bind", "127.0.0.1", "--port", "0", "--tls-port", port, "--dir", t.TempDir(), "--save", "",
				"--tls-cert-file", folder + "/node.crt", "--tls-key-file", folder + "/node.key", "--tls-ca-cert-file", folder + "/ca.crt"}, more...),
		},
	)
	storetest.Eventually(t, 30*time.Second, func() error { return shell(folder, client+"-p "+port+" ping") })
	return port
}

func open(t *testing.T, folder, settings string) error {
	section, err := yaml.Load("{"+strings.ReplaceAll(settings, "$T", folder)+"}", nil)
	storetest.Must(t, err)
	opener, err := store.Choose(config.New("/", config.Master, value.DictOf("master_job_cache", "redis", "redis", section)))
	if err != nil {
		return err
	}
	opened, err := opener(t.Context())
	if err != nil {
		return err
	}
	defer opened.Close()
	warnings, err := opened.Warnings(t.Context())
	if said := strings.Join(warnings, "\n"); strings.Contains(said, "does not say") {
		t.Errorf("a node was not reached: %s", said)
	}
	return err
}

func TestTLS(t *testing.T) {
	if _, err := exec.LookPath("redis-server"); err != nil {
		storetest.Lacking(t, "redis-server")
	}
	folder := t.TempDir()
	storetest.Must(t, shell(folder, certificates))
	const own = "ssl: true, ssl_certfile: $T/node.crt, ssl_keyfile: $T/node.key, "
	port := startServer(t, folder)
	for settings, fault := range map[string]string{
		own + "host: 127.0.0.1, ssl_ca_certs: $T/ca.crt":                               "",
		own + "host: 127.0.0.1":                                                        "unknown authority",
		own + "host: 127.0.0.1, ssl_cert_reqs: none":                                   "",
		own + "host: 127.0.0.1, ssl_cert_reqs: maybe":                                  "must be required",
		own + "host: 127.0.0.1, ssl_ca_certs: $T/ca.key":                               "no PEM certificate",
		own + "host: localhost, ssl_ca_certs: $T/ca.crt":                               "match localhost",
		own + "host: localhost, ssl_ca_certs: $T/ca.crt, ssl_check_hostname: false":    "",
		own + "host: localhost, ssl_ca_certs: $T/other.crt, ssl_check_hostname: false": "unknown authority",
		"ssl: true, host: 127.0.0.1, ssl_ca_certs: $T/ca.crt":                          "cannot open Redis",
		"host: 127.0.0.1, ssl_ca_certs: $T/ca.crt":                                     "redis.ssl: true",
	} {
		if err := open(t, folder, settings+", port: "+port); (err == nil) != (fault == "") || !strings.Contains(fmt.Sprint(err), fault) {
			t.Errorf("%s gave %v, and not %q", settings, err, fault)
		}
	}

	create := client + "--cluster-yes --cluster create"
	var ports []string
	for range 3 {
		port = startServer(t, folder, "--cluster-enabled", "yes", "--tls-cluster", "yes", "--cluster-port", strconv.Itoa(storetest.FreePort(t)))
		ports, create = append(ports, port), create+" 127.0.0.1:"+port
	}
	storetest.Must(t, shell(folder, create))
	for _, each := range ports {
		storetest.Eventually(t, 30*time.Second, func() error { return shell(folder, client+"-p "+each+" cluster info | grep state:ok") })
	}
	storetest.Must(t, open(t, folder, own+"cluster_mode: true, host: 127.0.0.1, ssl_ca_certs: $T/ca.crt, port: "+port))
}
