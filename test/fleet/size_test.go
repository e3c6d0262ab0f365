//go:build linux

package fleet

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"brine/internal/job"
	"brine/internal/lang/value"
	"brine/internal/store/storetest"
)

// writeNoise writes a file that does not compress.
func writeNoise(t *testing.T, path string, size int64) {
	file, err := os.Create(path)
	storetest.Must(t, err)
	_, err = io.CopyN(file, rand.NewChaCha8([32]byte{byte(len(path))}), size)
	storetest.Must(t, errors.Join(err, file.Close()))
}

func hashOf(t *testing.T, path string) string {
	file, err := os.Open(path)
	storetest.Must(t, err)
	defer file.Close()
	sum := sha256.New()
	_, err = io.Copy(sum, file)
	storetest.Must(t, err)
	return fmt.Sprintf("%x", sum.Sum(nil))
}

func TestLargeReturnArrivesWhole(t *testing.T) {
	noise := filepath.Join(t.TempDir(), "noise")
	writeNoise(t, noise, scaled[int64](6, 150)<<20) // A third larger in base 64.
	want, err := exec.Command("base64", "-w0", noise).Output()
	storetest.Must(t, err)
	for _, kind := range storetest.Kinds() {
		t.Run(kind.Name, func(t *testing.T) {
			folder := storetest.Folder(t)
			master := startMaster(t, folder, kind.Start(t, folder).Settings)
			minion := master.startMinion(t, "m1", t.TempDir(), master.port)
			start := time.Now()
			got, err := master.run(t.Context(), "m1", shell("base64 -w0 %s", noise))
			storetest.Must(t, err)
			if got != string(want) {
				t.Errorf("%d bytes came back, and are not the %d that were printed", len(value.Str(got)), len(want))
			}
			t.Logf("%d MiB in %s; most memory: master %d MiB, minion %d MiB", len(want)>>20, time.Since(start),
				master.memory(t, "VmHWM")>>10, minion.memory(t, "VmHWM")>>10)
		})
	}
}

func TestLargeFileArrivesWhole(t *testing.T) {
	master := startMaster(t, t.TempDir(), &value.Dict{})
	minion := master.startMinion(t, "m1", t.TempDir(), master.port)
	source, size := filepath.Join(master.files, "large"), scaled[int64](20<<20, 2<<30)+1
	for name, send := range map[string]func(to string) error{
		"file.managed": func(to string) error {
			_, err := master.run(t.Context(), "m1", job.Call{Function: "state.single", Args: []value.Value{"file.managed", to}, Kwargs: value.DictOf("source", "salt://large")})
			return err
		},
		"cp": func(to string) error {
			return exec.Command(os.Getenv(binaryVariable), "cp", "-c", master.settings.Dir, "m1", source, to).Run()
		},
	} {
		size++ // So that the minion's cache does not have it.
		writeNoise(t, source, size)
		copied, start := filepath.Join(t.TempDir(), "copy"), time.Now()
		storetest.Must(t, send(copied))
		t.Logf("%s: %d MiB in %s; most memory: master %d MiB, minion %d MiB", name, size>>20, time.Since(start),
			master.memory(t, "VmHWM")>>10, minion.memory(t, "VmHWM")>>10)
		if hashOf(t, copied) != hashOf(t, source) {
			t.Errorf("the copy by %s differs", name)
		}
		storetest.Must(t, os.Remove(copied))
	}
}

func TestMemoryStaysLevel(t *testing.T) {
	master := startMaster(t, t.TempDir(), &value.Dict{})
	minion := master.startMinion(t, "m1", t.TempDir(), master.port)
	storetest.Must(t, os.WriteFile(filepath.Join(master.files, "demo.sls"), []byte("{{ grains.id }}:\n  test.succeed_with_changes\n"), 0o600))
	// Of ten jobs, one is a state run, one is a command, and the rest are queries.
	calls := append([]job.Call{{Function: "state.apply", Args: []value.Value{"demo"}, Kwargs: value.DictOf("concurrent", true)}, shell("true")},
		slices.Repeat([]job.Call{{Function: "test.echo", Args: []value.Value{strings.Repeat("text ", 200)}}}, 8)...)
	runJobs := func(jobs int) {
		const clients = 4
		var running sync.WaitGroup
		for range clients {
			running.Go(func() {
				for i := 0; i < jobs/clients && !t.Failed(); i++ {
					if _, err := master.run(t.Context(), "m1", calls[i%len(calls)]); err != nil {
						t.Error(err)
					}
				}
			})
		}
		running.Wait()
	}
	runJobs(1000)
	time.Sleep(3 * time.Second) // They give memory back once they are idle. Too short a wait only makes the limit looser.
	masterFirst, minionFirst := master.memory(t, "VmRSS"), minion.memory(t, "VmRSS")
	runJobs(scaled(2000, 99_000))
	var measured string
	storetest.Eventually(t, time.Minute, func() error {
		masterLast, minionLast := master.memory(t, "VmRSS"), minion.memory(t, "VmRSS")
		measured = fmt.Sprintf("resident KiB: master %d then %d, minion %d then %d", masterFirst, masterLast, minionFirst, minionLast)
		if masterLast > masterFirst*12/10 || minionLast > minionFirst*12/10 {
			return errors.New("memory grew by more than a fifth; " + measured)
		}
		return nil
	})
	t.Log(measured)
}
