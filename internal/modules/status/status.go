// Package status reports on the machine's load, memory and processes. It reads Linux's /proc.
package status

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"brine/internal/call"
	"brine/internal/host/linefile"
	"brine/internal/host/process"
	"brine/internal/lang/glob"
	"brine/internal/lang/pytime"
	"brine/internal/lang/value"
)

// Register adds the status and ps modules.
func Register(r *call.Registry) {
	call.AddQuery[Uptime](r, "status.uptime")
	call.AddQuery[Load](r, "status.loadavg")
	call.AddQuery[Memory](r, "status.meminfo")
	call.AddQuery[CPUInfo](r, "status.cpuinfo")
	call.AddQuery[VMStats](r, "status.vmstats")
	call.AddQuery[CPUStats](r, "status.cpustats")
	call.AddQuery[DiskStats](r, "status.diskstats")
	call.AddQuery[NetDev](r, "status.netdev")
	call.AddQuery[Partitions](r, "ps.disk_partitions", "ps.disk_partition_usage")
	call.AddQuery[Version](r, "status.version")
	call.AddQuery[CPUCount](r, "status.nproc", "ps.num_cpus")
	call.AddQuery[DiskUsage](r, "status.diskusage")
	call.AddQuery[Time](r, "status.time")
	call.AddQuery[Procs](r, "status.procs")
	call.AddQuery[PID](r, "status.pid")
	call.AddQuery[PIDs](r, "ps.get_pid_list")
	call.AddQuery[Grep](r, "ps.pgrep")
	call.AddFunction[KillMatching](r, "ps.pkill")
	call.AddFunction[Kill](r, "ps.kill_pid")
	call.AddQuery[BootTime](r, "ps.boot_time")
	call.AddQuery[CPUTimes](r, "ps.cpu_times")
	call.AddQuery[CPUPercent](r, "ps.cpu_percent")
	call.AddQuery[VirtualMemory](r, "ps.virtual_memory", "ps.total_physical_memory")
	call.AddQuery[SwapMemory](r, "ps.swap_memory")
	call.AddQuery[PathUsage](r, "ps.disk_usage")
}

// rows returns the words of each line of a file in /proc. There is at least one row, and none is empty.
func rows(name string) ([][]string, error) {
	data, err := os.ReadFile("/proc/" + name)
	var table [][]string
	for line := range strings.Lines(string(data)) {
		if words := strings.Fields(line); len(words) > 0 {
			table = append(table, words)
		}
	}
	if err == nil && len(table) == 0 {
		err = fmt.Errorf("/proc/%s is empty", name)
	}
	return table, err
}

// counters reads a file in /proc whose lines start with a name and a number.
func counters(name string) (map[string]int, error) {
	table, err := rows(name)
	numbers := map[string]int{}
	for _, words := range table {
		if len(words) > 1 {
			numbers[strings.TrimSuffix(words[0], ":")], _ = strconv.Atoi(words[1])
		}
	}
	return numbers, err
}

func number(text string) float64 {
	parsed, _ := strconv.ParseFloat(text, 64)
	return parsed
}

// Uptime returns how long the machine has been up, and how many users are logged in.
type Uptime struct{}

// Run implements call.Function.
func (Uptime) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	table, err := rows("uptime")
	if err != nil {
		return nil, err
	}
	seconds := int(number(table[0][0]))
	since := time.Now().UTC().Add(-time.Duration(seconds) * time.Second)
	uptime := value.DictOf("seconds", seconds, "since_iso", since.Format("2006-01-02T15:04:05.000000"), "since_t", int(since.Unix()),
		"days", seconds/86400, "time", fmt.Sprintf("%d:%d", seconds%86400/3600, seconds%3600/60))
	if who, err := env.Command(ctx, process.Command{Args: []string{"who"}}); err == nil {
		uptime.Set("users", len(linefile.Split(who.Stdout)))
	}
	return uptime, nil
}

// Load returns the load averages.
type Load struct{}

// Run implements call.Function.
func (Load) Run(context.Context, *call.Env) (value.Value, error) {
	table, err := rows("loadavg")
	if err != nil {
		return nil, err
	}
	return value.DictOf("1-min", number(table[0][0]), "5-min", number(table[0][1]), "15-min", number(table[0][2])), nil
}

// Memory returns the kernel's figures for memory.
type Memory struct{}

// Run implements call.Function.
func (Memory) Run(context.Context, *call.Env) (value.Value, error) {
	table, err := rows("meminfo")
	figures := &value.Dict{}
	for _, words := range table {
		figure := &value.Dict{}
		for i, word := range words[1:min(3, len(words))] {
			figure.Set([]string{"value", "unit"}[i], word)
		}
		figures.Set(strings.TrimSuffix(words[0], ":"), figure)
	}
	return figures, err
}

// CPUInfo describes the last processor.
type CPUInfo struct{}

// Run implements call.Function.
func (CPUInfo) Run(context.Context, *call.Env) (value.Value, error) {
	table, err := rows("cpuinfo")
	info := &value.Dict{}
	for _, words := range table {
		name, setting, _ := strings.Cut(strings.Join(words, " "), ":")
		name = strings.TrimSpace(name)
		if name == "flags" {
			info.Set(name, value.ListOf(strings.Fields(setting)))
		} else {
			info.Set(name, strings.TrimSpace(setting))
		}
	}
	return info, err
}

// VMStats returns the counters of virtual memory.
type VMStats struct{}

// Run implements call.Function.
func (VMStats) Run(context.Context, *call.Env) (value.Value, error) {
	table, err := rows("vmstat")
	stats := &value.Dict{}
	for _, words := range table {
		count, _ := strconv.Atoi(words[len(words)-1])
		stats.Set(words[0], count)
	}
	return stats, err
}

// Version returns the kernel's description of itself.
type Version struct{}

// Run implements call.Function.
func (Version) Run(context.Context, *call.Env) (value.Value, error) {
	text, err := os.ReadFile("/proc/version")
	return strings.TrimSpace(string(text)), err
}

// CPUCount returns the number of processors.
type CPUCount struct{}

// Run implements call.Function.
func (CPUCount) Run(_ context.Context, env *call.Env) (value.Value, error) {
	if count := env.Grains().At("num_cpus"); count != nil {
		return count, nil
	}
	return runtime.NumCPU(), nil
}

// DiskUsage returns the total and available bytes of file systems.
type DiskUsage struct {
	// Args are paths, and globs of types of file system. The default is every mount.
	Args []value.Value `salt:"args,rest"`
}

// Run implements call.Function.
func (a DiskUsage) Run(context.Context, *call.Env) (value.Value, error) {
	mounts, err := rows("mounts")
	var named, paths []string
	for _, arg := range a.Args {
		named = append(named, value.Str(arg))
		if strings.HasPrefix(value.Str(arg), "/") {
			paths = append(paths, value.Str(arg))
		}
	}
	for _, words := range mounts {
		if len(named) == 0 || slices.ContainsFunc(named, func(pattern string) bool { return glob.Match(pattern, words[2]) }) {
			paths = append(paths, strings.ReplaceAll(words[1], `\040`, " "))
		}
	}
	usage := &value.Dict{}
	for _, path := range paths {
		if total, _, available, err := space(path); err == nil {
			usage.Set(path, value.DictOf("available", available, "total", total))
		} else if slices.Contains(named, path) {
			return nil, err
		}
	}
	return usage, err
}

// Time returns the present time.
type Time struct {
	// Format is as for strftime(3).
	Format string `salt:"format" default:"%A, %d. %B %Y %I:%M%p"`
}

// Run implements call.Function.
func (a Time) Run(context.Context, *call.Env) (value.Value, error) {
	return pytime.Format(time.Now(), a.Format), nil
}
