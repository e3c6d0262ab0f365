//go:build unix

package grains

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"brine/internal/host/account"
	"brine/internal/lang/value"
)

func uname() systemName {
	var raw unix.Utsname
	_ = unix.Uname(&raw) // It fails only on a bad pointer.
	text := unix.ByteSliceToString
	return systemName{text(raw.Sysname[:]), text(raw.Nodename[:]), text(raw.Release[:]), text(raw.Version[:]), text(raw.Machine[:])}
}

type systemName struct {
	name, node, release, version, machine string
}

func addMachine(add func(names string, gather func() *value.Dict), settings grainSettings) {
	add("os os_family osfullname oscodename osrelease osrelease_info osmajorrelease osfinger "+
		"lsb_distrib_id lsb_distrib_release lsb_distrib_codename lsb_distrib_description", operatingSystem)
	add("kernel kernelrelease kernelversion nodename localhost cpuarch ps", kernel)
	add("osarch", packageArchitecture)
	add("init efi transactional machine_id kernelparams selinux", boot)
	add("systemd", systemd)
	add("num_cpus cpu_model cpu_flags mem_total swap_total", processorAndMemory)
	add("virtual virtual_subtype", virtualization)
	add("biosvendor biosversion biosreleasedate manufacturer productname boardname serialnumber uuid", firmware)
	add("disks ssds", disks)
	add("gpus num_gpus", func() *value.Dict { return graphics(settings.GPUs) })
	add("cwd path systempath shell pid uid gid username groupname locale_info", ownProcess)
	add("dns ip_gw ip4_gw ip6_gw", routing)
}

func ownProcess() *value.Dict {
	var accounts account.Directory
	// An id with no name, as in many containers, is shown as the number.
	uid, gid := strconv.Itoa(os.Geteuid()), strconv.Itoa(os.Getegid())
	user, _ := accounts.User(context.Background(), uid)
	group, _ := accounts.Group(context.Background(), gid)
	language, _, _ := strings.Cut(cmp.Or(os.Getenv("LC_ALL"), os.Getenv("LANG")), ".")
	if language == "" || language == "C" {
		language = "en_US"
	}
	grains := surroundings(language)
	grains.Update(value.DictOf(
		"shell", cmp.Or(os.Getenv("SHELL"), "/bin/sh"),
		"uid", os.Geteuid(), "gid", os.Getegid(),
		"username", cmp.Or(user.Name, uid), "groupname", cmp.Or(group.Name, gid),
	))
	return grains
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// ask returns what a program prints, or "" if it fails.
func ask(program string, args ...string) string {
	ctx, cancel := context.WithTimeout(context.Background(), probeTimeout)
	defer cancel()
	output, err := exec.CommandContext(ctx, program, args...).Output()
	if err != nil {
		return ""
	}
	return strings.TrimSpace(string(output))
}

// fields reads lines of the form KEY<separator>VALUE. The first of a repeated key wins.
func fields(text, separator string) map[string]string {
	found := map[string]string{}
	for line := range strings.Lines(text) {
		key, rest, ok := strings.Cut(line, separator)
		key = strings.TrimSpace(key)
		if _, seen := found[key]; ok && !seen {
			found[key] = strings.Trim(strings.TrimSpace(rest), `"'`)
		}
	}
	return found
}
