package journal

import (
	"bytes"
	"os"
	"strconv"
	"time"

	"brine/internal/host/process"
)

// group is a process group, with enough to tell it from a later one that has the same number.
type group struct {
	ID int `msg:"id"`
	// Boot differs after a reboot, and in a new container.
	Boot string `msg:"boot"`
	// Birth is when the group's first process started.
	Birth string    `msg:"birth"`
	Noted time.Time `msg:"noted"`
}

func newGroup(id int) group {
	return group{ID: id, Boot: boot(), Birth: birth(id), Noted: time.Now()}
}

// end kills the group, unless its number may have passed to another.
func (g group) end() {
	now := birth(g.ID)
	// A group can outlive its first process. Its number is then all that there is to go by, and is trusted only briefly.
	same := now != "" && now == g.Birth || now == "" && time.Since(g.Noted) < time.Hour
	if same && g.ID > 1 && g.Boot != "" && g.Boot == boot() {
		process.KillGroup(g.ID)
	}
}

// boot and birth are empty on a system without Linux's /proc.
func boot() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return string(id) + birth(1)
}

func birth(pid int) string {
	const startTime = 19 // Counted from the field after the command's name, which may hold spaces.
	status, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	if fields := bytes.Fields(status[bytes.LastIndexByte(status, ')')+1:]); len(fields) > startTime {
		return string(fields[startTime])
	}
	return ""
}
