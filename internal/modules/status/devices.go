package status

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"brine/internal/call"
	"brine/internal/lang/value"
)

func integers(words []string) []int {
	numbers := make([]int, len(words))
	for i, word := range words {
		numbers[i], _ = strconv.Atoi(word)
	}
	return numbers
}

// named pairs a row's numbers with the names of its columns.
func named(columns string, words []string) *value.Dict {
	figures := &value.Dict{}
	names := strings.Fields(columns)
	for i, figure := range integers(words[:min(len(words), len(names))]) {
		figures.Set(names[i], figure)
	}
	return figures
}

// CPUStats returns the kernel's counters of processor time and interrupts.
type CPUStats struct{}

// Run implements call.Function.
func (CPUStats) Run(context.Context, *call.Env) (value.Value, error) {
	table, err := rows("stat")
	stats := &value.Dict{}
	for _, words := range table {
		switch name, figures := words[0], integers(words[1:]); {
		case len(figures) == 0:
		case name == "cpu":
			stats.Set(name, named("user nice system idle iowait irq softirq steal", words[1:]))
		case name == "intr":
			stats.Set(name, value.DictOf("total", figures[0], "irqs", value.ListOf(figures[1:])))
		case name == "softirq":
			stats.Set(name, value.DictOf("total", figures[0], "softirqs", value.ListOf(figures[1:])))
		default:
			stats.Set(name, figures[0])
		}
	}
	return stats, err
}

// DiskStats returns the counters of each block device.
type DiskStats struct{}

// Run implements call.Function.
func (DiskStats) Run(context.Context, *call.Env) (value.Value, error) {
	const columns = "major minor device reads_issued reads_merged sectors_read ms_spent_reading writes_completed writes_merged " +
		"sectors_written ms_spent_writing io_in_progress ms_spent_in_io weighted_ms_spent_in_io"
	table, err := rows("diskstats")
	stats := &value.Dict{}
	for _, words := range table {
		figures := named(columns, words)
		figures.Set("device", words[2])
		stats.Set(words[2], figures)
	}
	return stats, err
}

// NetDev returns the counters of each network interface.
type NetDev struct{}

// Run implements call.Function.
func (NetDev) Run(context.Context, *call.Env) (value.Value, error) {
	const columns = "rx_bytes rx_packets rx_errs rx_drop rx_fifo rx_frame rx_compressed rx_multicast " +
		"tx_bytes tx_packets tx_errs tx_drop tx_fifo tx_colls tx_carrier tx_compressed"
	table, err := rows("net/dev")
	stats := &value.Dict{}
	for _, words := range table {
		if name, rest, found := strings.Cut(strings.Join(words, " "), ":"); found {
			figures := named(columns, strings.Fields(rest))
			figures.Set("iface", name)
			stats.Set(name, figures)
		}
	}
	return stats, err
}

// Partitions lists the mounted devices or, as disk_partition_usage, those and their use.
type Partitions struct {
	// All includes the file systems that have no device.
	All bool `salt:"all"`
}

// Run implements call.Function.
func (a Partitions) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	kinds, kindsErr := rows("filesystems")
	mounts, err := rows("mounts")
	listed := value.NewList()
	for _, words := range mounts {
		// A type that needs no device has "nodev" before it.
		if !a.All && words[2] != "zfs" && !slices.ContainsFunc(kinds, func(kind []string) bool { return kind[0] == words[2] }) {
			continue
		}
		point := strings.ReplaceAll(words[1], `\040`, " ")
		described := value.DictOf("device", words[0], "mountpoint", point, "fstype", words[2], "opts", words[3])
		if env.Function == "ps.disk_partition_usage" {
			if usage, err := (PathUsage{point}).Run(ctx, env); err == nil {
				described.Update(usage.(*value.Dict))
			}
		}
		listed.Append(described)
	}
	return listed, errors.Join(kindsErr, err)
}
