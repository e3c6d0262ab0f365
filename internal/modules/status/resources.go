package status

import (
	"context"
	"errors"
	"math"
	"os"
	"strings"
	"time"

	"brine/internal/call"
	"brine/internal/lang/pytime"
	"brine/internal/lang/value"
)

// percent has one decimal place.
func percent[T int | float64](part, whole T) float64 {
	if whole == 0 {
		return 0
	}
	return math.Round(1000*float64(part)/float64(whole)) / 10
}

// BootTime returns when the machine started, in seconds since 1970.
type BootTime struct {
	// TimeFormat returns a text instead, as strftime(3) makes it.
	TimeFormat string `salt:"time_format"`
}

// Run implements call.Function.
func (a BootTime) Run(context.Context, *call.Env) (value.Value, error) {
	stats, err := counters("stat")
	if a.TimeFormat != "" {
		return pytime.Format(time.Unix(int64(stats["btime"]), 0), a.TimeFormat), err
	}
	return stats["btime"], err
}

// Processors chooses between one figure and one for each processor.
type Processors struct {
	// PerCPU returns a list, with an item for each processor.
	PerCPU bool `salt:"per_cpu"`
}

func (p Processors) times() ([]*value.Dict, error) {
	const ticksPerSecond = 100
	table, err := rows("stat")
	var all []*value.Dict
	for _, words := range table {
		if !strings.HasPrefix(words[0], "cpu") || (words[0] == "cpu") == p.PerCPU {
			continue
		}
		seconds := &value.Dict{}
		for i, name := range strings.Fields("user nice system idle iowait irq softirq steal guest guest_nice") {
			if i+1 < len(words) {
				seconds.Set(name, number(words[i+1])/ticksPerSecond)
			}
		}
		all = append(all, seconds)
	}
	return all, err
}

func (p Processors) shape(figures *value.List) value.Value {
	if p.PerCPU || len(figures.Items) == 0 {
		return figures
	}
	return figures.Items[0]
}

// CPUTimes returns the seconds that the processors have spent in each mode.
type CPUTimes struct{ Processors }

// Run implements call.Function.
func (a CPUTimes) Run(context.Context, *call.Env) (value.Value, error) {
	all, err := a.times()
	return a.shape(value.ListOf(all)), err
}

// CPUPercent returns how busy the processors are.
type CPUPercent struct {
	// Interval is how many seconds to watch for.
	Interval time.Duration `salt:"interval" default:"0.1"`
	Processors
}

// Run implements call.Function.
func (a CPUPercent) Run(ctx context.Context, _ *call.Env) (value.Value, error) {
	before, beforeErr := a.times()
	select {
	case <-ctx.Done():
	case <-time.After(a.Interval):
	}
	after, err := a.times()
	shares := value.NewList()
	for i := range min(len(before), len(after)) {
		spent := func(modes string) (seconds float64) {
			for mode := range strings.FieldsSeq(modes) {
				start, _ := before[i].At(mode).(float64)
				end, _ := after[i].At(mode).(float64)
				seconds += end - start
			}
			return seconds
		}
		busy := spent("user nice system irq softirq steal")
		shares.Append(percent(busy, busy+spent("idle iowait")))
	}
	return a.shape(shares), errors.Join(beforeErr, err)
}

// VirtualMemory returns the use of memory in bytes or, as total_physical_memory, its size.
type VirtualMemory struct{}

// Run implements call.Function.
func (VirtualMemory) Run(_ context.Context, env *call.Env) (value.Value, error) {
	info, err := counters("meminfo")
	size := func(name string) int { return info[name] << 10 }
	total, available := size("MemTotal"), size("MemAvailable")
	if env.Function == "ps.total_physical_memory" {
		return total, err
	}
	return value.DictOf("total", total, "available", available, "percent", percent(total-available, total), "used", total-available,
		"free", size("MemFree"), "active", size("Active"), "inactive", size("Inactive"), "buffers", size("Buffers"),
		"cached", size("Cached")+size("SReclaimable"), "shared", size("Shmem"), "slab", size("Slab")), err
}

// SwapMemory returns the use of swap, in bytes.
type SwapMemory struct{}

// Run implements call.Function.
func (SwapMemory) Run(context.Context, *call.Env) (value.Value, error) {
	info, infoErr := counters("meminfo")
	pages, err := counters("vmstat")
	total, free := info["SwapTotal"]<<10, info["SwapFree"]<<10
	return value.DictOf("total", total, "used", total-free, "free", free, "percent", percent(total-free, total),
		"sin", pages["pswpin"]*os.Getpagesize(), "sout", pages["pswpout"]*os.Getpagesize()), errors.Join(infoErr, err)
}

// PathUsage returns the use of the file system that holds a path, in bytes.
type PathUsage struct {
	// Path is the path.
	Path string `salt:"path,required"`
}

// Run implements call.Function.
func (a PathUsage) Run(context.Context, *call.Env) (value.Value, error) {
	total, used, available, err := space(a.Path)
	return value.DictOf("total", total, "used", used, "free", available, "percent", percent(used, used+available)), err
}
