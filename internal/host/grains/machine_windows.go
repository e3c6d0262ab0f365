package grains

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"unsafe"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/registry"

	"brine/internal/host/winacl"
	"brine/internal/lang/value"
)

func addMachine(add func(names string, gather func() *value.Dict), _ grainSettings) {
	add("os os_family osfullname osrelease osrelease_info osfinger osmanufacturer osversion osservicepack "+
		"kernel kernelrelease kernelversion nodename localhost cpuarch ps init", System)
	add("windowsdomain windowsdomaintype", membership)
	add("num_cpus cpu_model mem_total", processorAndMemory)
	add("biosvendor biosversion biosstring manufacturer productname motherboard uuid virtual timezone", firmware)
	add("cwd path systempath shell pid username locale_info", ownProcess)
	add("dns ip_gw ip4_gw ip6_gw", routing)
}

// machineText returns a text, or the first of a list, from the machine's registry, or "".
func machineText(path, name string) string {
	key, err := registry.OpenKey(registry.LOCAL_MACHINE, path, registry.QUERY_VALUE)
	if err != nil {
		return ""
	}
	defer key.Close()
	text, _, _ := key.GetStringValue(name)
	if texts, _, _ := key.GetStringsValue(name); len(texts) > 0 {
		text = texts[0]
	}
	return strings.TrimSpace(text)
}

// System returns the grains that name the operating system and its kernel.
func System() *value.Dict {
	version := windows.RtlGetVersion()
	number := fmt.Sprintf("%d.%d.%d", version.MajorVersion, version.MinorVersion, version.BuildNumber)
	var servicePack value.Value
	if version.ServicePackMajor > 0 {
		servicePack = fmt.Sprint("SP", version.ServicePackMajor)
	}
	node, _ := os.Hostname()
	// This process's own variable would tell of an emulator.
	architecture := machineText(`SYSTEM\CurrentControlSet\Control\Session Manager\Environment`, "PROCESSOR_ARCHITECTURE")
	grains := WindowsEdition(machineText(`SOFTWARE\Microsoft\Windows NT\CurrentVersion`, "ProductName"), int(version.BuildNumber))
	grains.Update(value.DictOf(
		"osversion", number, "osservicepack", servicePack, "kernel", "Windows", "kernelrelease", number, "kernelversion", number,
		"nodename", node, "localhost", node, "ps", "tasklist.exe", "init", "Windows",
		"cpuarch", cmp.Or(architecture, strings.ToUpper(runtime.GOARCH)),
	))
	return grains
}

// FQDN returns the host's name, with its primary DNS suffix if it has one.
func FQDN() string {
	var name [256]uint16
	if windows.GetComputerNameEx(windows.ComputerNameDnsFullyQualified, &name[0], new(uint32(len(name)))) != nil {
		plain, _ := os.Hostname()
		return plain
	}
	return windows.UTF16ToString(name[:])
}

func membership() *value.Dict {
	var name *uint16
	var status uint32
	if windows.NetGetJoinInformation(nil, &name, &status) != nil {
		return nil
	}
	defer windows.NetApiBufferFree((*byte)(unsafe.Pointer(name))) //nolint:errcheck // It was just allocated.
	kind := map[uint32]string{windows.NetSetupUnjoined: "Unjoined", windows.NetSetupWorkgroupName: "Workgroup", windows.NetSetupDomainName: "Domain"}[status]
	return value.DictOf("windowsdomain", windows.UTF16PtrToString(name), "windowsdomaintype", cmp.Or(kind, "Unknown"))
}

func processorAndMemory() *value.Dict {
	// MEMORYSTATUSEX
	var memory struct {
		size, _  uint32
		physical uint64
		_        [6]uint64
	}
	memory.size = uint32(unsafe.Sizeof(memory))
	_, _, _ = windows.NewLazySystemDLL("kernel32.dll").NewProc("GlobalMemoryStatusEx").Call(uintptr(unsafe.Pointer(&memory)))
	return value.DictOf(
		"num_cpus", cmp.Or(int(windows.GetActiveProcessorCount(windows.ALL_PROCESSOR_GROUPS)), runtime.NumCPU()),
		"cpu_model", machineText(`HARDWARE\DESCRIPTION\System\CentralProcessor\0`, "ProcessorNameString"),
		"mem_total", int(memory.physical>>20),
	)
}

func firmware() *value.Dict {
	bios := func(name string) string { return machineText(`HARDWARE\DESCRIPTION\System\BIOS`, name) }
	maker := bios("SystemManufacturer")
	product := bios("SystemProductName")
	signature := machineText(`HARDWARE\DESCRIPTION\System`, "SystemBiosVersion")
	virtual := "physical"
	for _, sign := range [][2]string{
		{"QEMU", "kvm"}, {"VRTUAL", "HyperV"}, {"Xen", "Xen"}, {"AMAZON", "EC2"}, {"Bochs", "kvm"}, {"oVirt", "kvm"}, {"KVM", "kvm"}, {"RHEV", "kvm"},
		{"VirtualBox", "VirtualBox"}, {"VMware", "VMware"}, {"Virtual Machine", "VirtualPC"}, {"OpenStack", "OpenStack"}, {"Parallels", "Parallels"},
	} {
		if virtual == "physical" && strings.Contains(maker+" "+product+" "+signature, sign[0]) {
			virtual = sign[1]
		}
	}
	zone := machineText(`SYSTEM\CurrentControlSet\Control\TimeZoneInformation`, "TimeZoneKeyName")
	return value.DictOf(
		"biosvendor", bios("BIOSVendor"), "biosversion", bios("BIOSVersion"), "biosstring", signature, "manufacturer", maker, "productname", product,
		"motherboard", value.DictOf("productname", bios("BaseBoardProduct"), "serialnumber", nil), "virtual", virtual,
		"uuid", strings.ToLower(strings.Trim(machineText(`SYSTEM\HardwareConfig`, "LastConfig"), "{}")),
		"timezone", machineText(`SOFTWARE\Microsoft\Windows NT\CurrentVersion\Time Zones\`+zone, "Display"),
	)
}

func ownProcess() *value.Dict {
	language := "en_US"
	if preferred, _ := windows.GetUserPreferredUILanguages(windows.MUI_LANGUAGE_NAME); len(preferred) > 0 {
		language = strings.ReplaceAll(preferred[0], "-", "_")
	}
	grains := surroundings(language)
	grains.Update(value.DictOf("shell", cmp.Or(os.Getenv("COMSPEC"), `C:\Windows\system32\cmd.exe`), "username", winacl.Self().Name))
	return grains
}

// adapters returns the first of a linked list, or nil.
func adapters() *windows.IpAdapterAddresses {
	for size := uint32(16 << 10); ; {
		first := (*windows.IpAdapterAddresses)(unsafe.Pointer(&make([]byte, size)[0]))
		switch err := windows.GetAdaptersAddresses(windows.AF_UNSPEC, windows.GAA_FLAG_INCLUDE_GATEWAYS, 0, first, &size); {
		case err == nil:
			return first
		case !errors.Is(err, windows.ERROR_BUFFER_OVERFLOW):
			return nil
		}
	}
}

func routing() *value.Dict {
	var servers []string
	var four, six value.Value = false, false
	for adapter := adapters(); adapter != nil; adapter = adapter.Next {
		if adapter.OperStatus != windows.IfOperStatusUp || adapter.IfType == windows.IF_TYPE_SOFTWARE_LOOPBACK {
			continue
		}
		for server := adapter.FirstDnsServerAddress; server != nil; server = server.Next {
			if line := "nameserver " + server.Address.IP().String(); !slices.Contains(servers, line) {
				servers = append(servers, line)
			}
		}
		for gateway := adapter.FirstGatewayAddress; gateway != nil; gateway = gateway.Next {
			switch address := gateway.Address.IP(); {
			case address.To4() != nil && four == false:
				four = address.String()
			case address.To4() == nil && six == false:
				six = address.String()
			}
		}
	}
	return value.DictOf("dns", resolver(strings.Join(servers, "\n")), "ip4_gw", four, "ip6_gw", six, "ip_gw", value.Truthy(four) || value.Truthy(six))
}
