//go:build unix

package grains

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"brine/internal/lang/value"
)

func processorAndMemory() *value.Dict {
	if runtime.GOOS != "linux" {
		bytes, _ := strconv.Atoi(cmp.Or(ask("sysctl", "-n", "hw.memsize"), ask("sysctl", "-n", "hw.physmem")))
		model := cmp.Or(ask("sysctl", "-n", "machdep.cpu.brand_string"), ask("sysctl", "-n", "hw.model"))
		return value.DictOf("num_cpus", runtime.NumCPU(), "cpu_model", model, "cpu_flags", value.NewList(), "mem_total", bytes>>20)
	}
	cpuInfo := readText("/proc/cpuinfo")
	cpu, memory := fields(cpuInfo, ":"), fields(readText("/proc/meminfo"), ":")
	mebibytes := func(name string) int {
		kibibytes, _ := strconv.Atoi(strings.TrimSuffix(memory[name], " kB"))
		return kibibytes >> 10
	}
	return value.DictOf(
		"num_cpus", cmp.Or(strings.Count("\n"+cpuInfo, "\nprocessor"), runtime.NumCPU()),
		"cpu_model", cmp.Or(cpu["model name"], cpu["Processor"], "Unknown"),
		"cpu_flags", value.ListOf(strings.Fields(cmp.Or(cpu["flags"], cpu["Features"]))),
		"mem_total", mebibytes("MemTotal"),
		"swap_total", mebibytes("SwapTotal"),
	)
}

const dmiFolder = "/sys/class/dmi/id/"

func firmware() *value.Dict {
	grains := &value.Dict{}
	for _, names := range [][2]string{
		{"biosvendor", "bios_vendor"}, {"biosversion", "bios_version"}, {"biosreleasedate", "bios_date"},
		{"manufacturer", "sys_vendor"}, {"productname", "product_name"}, {"boardname", "board_name"},
		{"serialnumber", "product_serial"}, {"uuid", "product_uuid"},
	} {
		if text := readText(dmiFolder + names[1]); text != "" {
			grains.Set(names[0], text)
		}
	}
	return grains
}

func virtualization() *value.Dict {
	switch container := readText("/run/systemd/container"); {
	case exists("/.dockerenv"):
		return value.DictOf("virtual", "container", "virtual_subtype", "Docker")
	case exists("/run/.containerenv"):
		return value.DictOf("virtual", "container", "virtual_subtype", "Podman")
	case strings.HasPrefix(container, "lxc"):
		return value.DictOf("virtual", "container", "virtual_subtype", "LXC")
	case container != "":
		return value.DictOf("virtual", "container", "virtual_subtype", container)
	}
	maker := readText(dmiFolder+"sys_vendor") + " " + readText(dmiFolder+"product_name")
	for _, sign := range [][2]string{
		{"VMware", "VMware"}, {"VirtualBox", "VirtualBox"}, {"Xen", "xen"}, {"Parallels", "Parallels"},
		{"Google", "gce"}, {"Virtual Machine", "VirtualPC"}, {"KVM", "kvm"}, {"QEMU", "kvm"}, {"OpenStack", "kvm"},
	} {
		if strings.Contains(maker, sign[0]) {
			return value.DictOf("virtual", sign[1])
		}
	}
	if !slices.Contains(strings.Fields(fields(readText("/proc/cpuinfo"), ":")["flags"]), "hypervisor") {
		return value.DictOf("virtual", "physical")
	}
	if strings.Contains(maker, "Amazon EC2") {
		return value.DictOf("virtual", "Nitro", "virtual_subtype", "Amazon EC2")
	}
	return value.DictOf("virtual", "virtual")
}

func disks() *value.Dict {
	all, solid := value.NewList(), value.NewList()
	devices, _ := os.ReadDir("/sys/block")
	for _, device := range devices {
		folder := "/sys/block/" + device.Name()
		if target, _ := os.Readlink(folder); strings.Contains(target, "/virtual/") {
			continue
		}
		all.Append(device.Name())
		if readText(folder+"/queue/rotational") == "0" {
			solid.Append(device.Name())
		}
	}
	return value.DictOf("disks", all, "ssds", solid)
}

func graphics(enabled bool) *value.Dict {
	if !enabled {
		return nil
	}
	vendors := map[string]string{"0x10de": "nvidia", "0x1002": "amd", "0x8086": "intel", "0x15ad": "vmware", "0x102b": "matrox", "0x1a03": "aspeed"}
	cards := value.NewList()
	devices, _ := filepath.Glob("/sys/bus/pci/devices/*")
	for _, device := range devices {
		const displayClass = "0x03"
		if strings.HasPrefix(readText(device+"/class"), displayClass) {
			model := fields(ask("lspci", "-vmm", "-s", filepath.Base(device)), ":")["Device"]
			cards.Append(value.DictOf("vendor", cmp.Or(vendors[readText(device+"/vendor")], "unknown"), "model", model))
		}
	}
	return value.DictOf("num_gpus", len(cards.Items), "gpus", cards)
}
