package storetest

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"brine/internal/lang/value"
)

// The password needs escaping in an address.
const password = "p@ss w/rd+%"

// Store is a job store that a test has started.
type Store struct {
	// Settings make a master use it.
	Settings  *value.Dict
	Processes []*Process
}

// Kind is one kind of store. Start keeps its data in the given folder.
type Kind struct {
	Name  string
	Start func(t testing.TB, folder string) Store
}

// Kinds lists every kind of store.
func Kinds() []Kind {
	return []Kind{
		{"sqlite", func(testing.TB, string) Store { return Store{Settings: &value.Dict{}} }},
		{"redis", Redis}, {"redis-cluster", RedisCluster}, {"postgres", Postgres},
	}
}

func redisCommand(port int, args ...string) (string, error) {
	command := exec.Command("redis-cli", append([]string{"-h", "127.0.0.1", "-p", strconv.Itoa(port)}, args...)...)
	command.Env = append(os.Environ(), "REDISCLI_AUTH="+password)
	output, err := command.CombinedOutput()
	return string(output), err
}

func awaitRedis(t testing.TB, port int, want string, args ...string) {
	Eventually(t, 30*time.Second, func() error {
		if output, err := redisCommand(port, args...); !strings.Contains(output, want) {
			return errors.Join(err, fmt.Errorf("%v gives %s", args, output))
		}
		return nil
	})
}

func startRedis(t testing.TB, folder string, more ...string) (*Process, int) {
	if _, err := exec.LookPath("redis-server"); err != nil {
		Lacking(t, "redis-server")
	}
	port := FreePort(t)
	folder = filepath.Join(folder, fmt.Sprint("redis-", port))
	Must(t, os.MkdirAll(folder, 0o700))
	server := Start(t, &Process{Args: append([]string{"redis-server", "--bind", "127.0.0.1", "--port", strconv.Itoa(port), "--dir", folder,
		"--requirepass", password, "--save", "", "--appendonly", "yes", "--appendfsync", "always"}, more...)})
	awaitRedis(t, port, "PONG", "ping")
	return server, port
}

// Redis starts one server, set up as the documentation asks.
func Redis(t testing.TB, folder string) Store {
	server, port := startRedis(t, folder)
	return Store{
		value.DictOf("master_job_cache", "redis", "redis.host", "127.0.0.1", "redis.port", port, "redis.db", "3", "redis.password", password),
		[]*Process{server},
	}
}

// RedisCluster starts a cluster of three nodes.
func RedisCluster(t testing.TB, folder string) Store {
	nodes := value.NewList()
	started := Store{
		Settings: value.DictOf(
			"master_job_cache", "redis",
			"redis.cluster_mode", true,
			"redis.cluster.startup_nodes", nodes,
			"redis.password", password,
		),
	}
	var ports []int
	create := []string{"--cluster", "create"}
	for range 3 {
		server, port := startRedis(t, folder, "--cluster-enabled", "yes", "--cluster-port", strconv.Itoa(FreePort(t)))
		ports = append(ports, port)
		started.Processes = append(started.Processes, server)
		create = append(create, fmt.Sprint("127.0.0.1:", port))
		nodes.Append(value.DictOf("host", "127.0.0.1", "port", port))
	}
	if output, err := redisCommand(ports[0], append(create, "--cluster-yes")...); err != nil {
		t.Fatalf("cannot make a cluster: %v\n%s", err, output)
	}
	for _, port := range ports {
		awaitRedis(t, port, "cluster_state:ok", "cluster", "info")
	}
	return started
}

// Postgres starts a server with a new database.
func Postgres(t testing.TB, folder string) Store {
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	if onPath, err := exec.LookPath("initdb"); err == nil {
		found = append([]string{onPath}, found...)
	}
	if found == nil {
		Lacking(t, "PostgreSQL's initdb")
	}
	programs := filepath.Dir(found[len(found)-1])
	home := filepath.Join(folder, "postgres")
	port := strconv.Itoa(FreePort(t))
	data, passwordFile := filepath.Join(home, "data"), filepath.Join(home, "password")
	Must(t, errors.Join(os.MkdirAll(home, 0o755), os.WriteFile(passwordFile, []byte(password), 0o644)))
	user := 0
	if os.Geteuid() == 0 {
		const nobody = 65534 // PostgreSQL refuses to run as root.
		user = nobody
		Must(t, os.Chown(home, nobody, nobody))
	}
	initdb := exec.Command(filepath.Join(programs, "initdb"), "-D", data, "-U", "salt", "--pwfile", passwordFile, "-A", "scram-sha-256",
		"-E", "UTF8", "--no-locale", "--no-sync", "--wal-segsize", "1")
	initdb.Dir = "/"
	initdb.SysProcAttr = runAs(user)
	if output, err := initdb.CombinedOutput(); err != nil {
		t.Fatalf("initdb: %v\n%s", err, output)
	}
	// With these two kinds of shared memory, a server that is killed leaves next to nothing outside its folder.
	server := Start(t, &Process{user: user, Args: []string{filepath.Join(programs, "postgres"), "-D", data, "-p", port, "-h", "127.0.0.1", "-k", "",
		"-c", "dynamic_shared_memory_type=mmap", "-c", "shared_memory_type=mmap", "-c", "max_wal_size=32MB", "-c", "min_wal_size=4MB"}})
	Eventually(t, 30*time.Second, func() error {
		return exec.Command(filepath.Join(programs, "pg_isready"), "-h", "127.0.0.1", "-p", port).Run()
	})
	const prefix = "returner.pgjsonb."
	return Store{
		value.DictOf(
			"master_job_cache", "pgjsonb",
			prefix+"host", "127.0.0.1",
			prefix+"port", port,
			prefix+"pass", password,
			prefix+"db", "postgres",
		),
		[]*Process{server},
	}
}
