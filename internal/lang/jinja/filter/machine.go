package filter

import (
	"net/netip"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"brine/internal/lang/jinja/py"
	"brine/internal/lang/pytime"
	"brine/internal/lang/value"
)

// machineFilters look outside the template. All but the clock do so through an execution function.
func machineFilters() py.Table {
	return py.Table{
		"strftime": formatDate, "date_format": formatDate,
		"which": func(c *py.Call) Value { return callPlain(c, "cmd.which", c.Self) },
		"file_hashsum": func(c *py.Call) Value {
			return callPlain(c, "file.get_hash", c.Self, c.TextOr("form", "sha256"), c.IntOr("chunk_size", 65536))
		},
		"http_query": func(c *py.Call) Value {
			if len(c.Args) > 0 {
				c.Named = c.Named.Copy()
				c.Named.Set("method", c.Value("method"))
			}
			return callPlain(c, "http.query", c.Self)
		},
		"is_empty": func(c *py.Call) Value {
			start, exists := fileStart(c, 1)
			return exists && start == ""
		},
		"get_uid": userID, "list_files": listFiles, "is_text_file": isTextFile, "is_bin_file": isBinaryFile, "dns_check": checkDNS,
	}
}

// callPlain runs an execution function with args and the call's named arguments that are still unread.
func callPlain(c *py.Call, function string, args ...Value) Value {
	kwargs := c.Keywords()
	py.Plain(value.Tuple{value.Tuple(args), kwargs})
	return c.CallFunction(function, args, kwargs)
}

func formatDate(c *py.Call) Value {
	moment := time.Now()
	if c.Self != nil {
		moment = py.Must(pytime.FromSeconds(needFloat(c.Self)))
	}
	return pytime.Format(moment, c.TextOr("format", "%Y-%m-%d"))
}

func userID(c *py.Call) Value {
	if id, ok := callPlain(c, "file.user_to_uid", c.Self).(int); ok {
		return id
	}
	return nil
}

func listFiles(c *py.Call) Value {
	found := py.Items(callPlain(c, "file.find", c.Self))
	return unique(c, slices.Concat([]Value{c.Self}, found))
}

// fileStart returns the first bytes of the regular file that Self names.
func fileStart(c *py.Call, size int) (string, bool) {
	if !value.Truthy(callPlain(c, "file.file_exists", c.Self)) {
		return "", false
	}
	return c.NeedBytes(callPlain(c, "file.seek_read", c.Self, size, 0)), true
}

// looksBinary reports whether data has a zero byte, or more than 30% of it is not printable ASCII.
func looksBinary(data string) bool {
	odd := 0
	for _, char := range []byte(data) {
		if (char < ' ' || char > '~') && !strings.ContainsRune("\b\t\n\f\r", rune(char)) {
			odd++
		}
	}
	return strings.Contains(data, "\x00") || odd*10 > len(data)*3
}

func isTextFile(c *py.Call) Value {
	start, exists := fileStart(c, c.IntOr("blocksize", 512))
	return exists && !strings.Contains(start, "\x00") && (utf8.ValidString(start) || !looksBinary(start))
}

func isBinaryFile(c *py.Call) Value {
	start, _ := fileStart(c, 2048)
	return !utf8.ValidString(start) || looksBinary(start)
}

// checkDNS returns the first address of a name that accepts a connection, or else its first address.
func checkDNS(c *py.Call) Value {
	port := c.Value("port")
	c.Flag("safe")
	family := c.ValueOr("ipv6", nil)
	addresses := []Value{c.Self}
	if _, err := netip.ParseAddr(c.SelfText()); err != nil {
		addresses = nil
		if family != false {
			addresses = append(addresses, resolved(c, "dnsutil.AAAA")...)
		}
		if family != true || len(addresses) == 0 {
			addresses = append(addresses, resolved(c, "dnsutil.A")...)
		}
	}
	if len(addresses) == 0 {
		py.Fail("cannot resolve %q", c.SelfText())
	}
	answering := slices.IndexFunc(addresses, func(address Value) bool {
		return len(addresses) == 1 || value.Truthy(c.NeedDict(callPlain(c, "network.connect", address, port)).At("result"))
	})
	c.Self = addresses[max(answering, 0)]
	return wrapAddresses(c)
}

// resolved returns the addresses that a lookup finds. One that fails gives a message in place of a list.
func resolved(c *py.Call, function string) []Value {
	addresses, _ := value.Items(callPlain(c, function, c.Self))
	return addresses
}
