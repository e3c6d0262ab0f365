//go:build linux

package windows

import "testing"

func TestRegistryStates(t *testing.T) {
	m := newMachine(t)
	const key = `HKLM\SOFTWARE\Example\App`
	list := []string{"reg.list_values", "HKLM", `SOFTWARE\Example\App`}
	m.holdToRules(`
{% for name, type, data in [('', 'SZ', 'é 𝄞'), ('path', 'EXPAND_SZ', '%TEMP%'), ('list', 'MULTI_SZ', ['a', 2]), ('most', 'DWORD', 4294967295),
                            ('wide', 'QWORD', '0x100000000'), ('bytes', 'BINARY', 'hi'), ('empty', 'NONE', none)] %}
{{ type }}: {reg.present: [name: '`+key+`', vname: '{{ name }}', vtype: REG_{{ type }}, vdata: {{ data | yaml }}]}
{% endfor %}
raw: {reg.present: [name: '`+key+`', vname: raw, vtype: REG_BINARY, vdata: !!binary AP8=]}
narrow: {reg.present: [name: '`+key+`\Deep', vname: bits, vdata: 32, use_32bit_registry: true]}`, list...)
	m.contains(
		m.Run(t, "reg", "query", key).Stdout,
		"REG_EXPAND_SZ    %TEMP%",
		`REG_MULTI_SZ    a\02`,
		"REG_DWORD    0xffffffff",
		"REG_BINARY    6869",
		"REG_BINARY    00FF",
		"REG_NONE",
	)
	m.contains(m.Run(t, "reg", "query", `HKLM\SOFTWARE\Wow6432Node\Example\App\Deep`).Stdout, "bits    REG_SZ    32")
	m.shows(`{% set key = 'SOFTWARE\\Example\\App' %}
{{ salt.reg.read_value('HKLM', key).vdata }} {{ salt.reg.read_value('HKEY_LOCAL_MACHINE', key, 'wide').vdata }} {{ salt.reg.read_value('HKLM', key, 'no').comment }}
{{ salt.reg.key_exists('HKLM', key ~ '\\Deep') }} {{ salt.reg.list_keys('HKLM', key, true) }} {{ salt.reg.list_keys('HKLM', 'none') }}
{{ salt.reg.delete_value('HKLM', key, 'path') }} {{ salt.reg.delete_value('HKLM', key, 'path') }} {{ salt.reg.broadcast_change() }}
{{ salt.reg.delete_key_recursive('HKLM', key, true).Deleted | join(' ') }}`,
		`é 𝄞 4294967296 Cannot find no in `+key, `False ['Deep'] (False, 'Cannot find key: HKLM\\none')`, "True None True", key+`\Deep `+key)

	m.contains(m.apply("retyped: {reg.present: [name: '"+key+"', vname: most, vdata: 4294967295, vtype: REG_QWORD]}", true, true), "'Added'")
	m.holdToRules("{one: {reg.absent: [name: '"+key+"', vname: list]}, default: {reg.absent: [name: '"+key+"']}}", list...)
	m.holdToRules(`HKLM\SOFTWARE\Example: reg.key_absent`, list...)
	m.contains(m.apply(`
HKLM\SOFTWARE\: reg.key_absent
HKXX\a: reg.absent
large: {reg.present: [name: HKCU\a, vtype: REG_DWORD, vdata: 4294967296]}
closed: {reg.present: [name: HKCU\a, win_inheritance: false]}`, false, false), "too near the root", "is not a hive", "fits 32 bits", "win_inheritance")
}

func TestRegistryFilesAndVolatileKeys(t *testing.T) {
	m := newMachine(t)
	m.Write(t, tree+"some.reg", "REGEDIT4\r\n\r\n[HKEY_CURRENT_USER\\Imported]\r\n\"count\"=dword:0000002a\r\n")
	m.shows(
		`{{ salt.reg.import_file('salt://some.reg') }} {{ salt.reg.read_value('HKCU', 'Imported', 'count').vdata }} {{ salt.reg.set_value('HKCU', 'Brief', volatile=true) }}`,
		"True 42 True",
	)
	// Windows allows no lasting key below a volatile one.
	m.expect(1, `HKCU\Brief\Lasting`, "reg.set_value", "HKCU", `Brief\Lasting`)
}
