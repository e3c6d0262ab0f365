package winacl

import (
	"fmt"
	"maps"
	"slices"

	"brine/internal/lang/bind"
	"brine/internal/lang/source"
	"brine/internal/lang/value"
)

// The inheritance flags of an entry.
const (
	toFiles     = 0x1
	toFolders   = 0x2
	notToItself = 0x8
)

func basicRights() map[string]uint32 {
	return map[string]uint32{"full_control": 0x1f01ff, "modify": 0x1301bf, "read_execute": 0x1200a9, "read": 0x120089, "write": 0x100116}
}

func advancedRights() map[string]uint32 {
	return map[string]uint32{
		"list_folder": 0x1, "read_data": 0x1, "create_files": 0x2, "write_data": 0x2, "create_folders": 0x4, "append_data": 0x4,
		"read_ea": 0x8, "write_ea": 0x10, "traverse_folder": 0x20, "execute_file": 0x20, "delete_subfolders_files": 0x40,
		"read_attributes": 0x80, "write_attributes": 0x100, "delete": 0x10000, "read_permissions": 0x20000,
		"change_permissions": 0x40000, "take_ownership": 0x80000, "synchronize": 0x100000,
	}
}

func reaches() map[string]uint8 {
	return map[string]uint8{
		"this_folder_only": 0, "this_folder_files": toFiles, "this_folder_subfolders": toFolders, "this_folder_subfolders_files": toFiles | toFolders,
		"files_only": notToItself | toFiles, "subfolders_only": notToItself | toFolders, "subfolders_files": notToItself | toFiles | toFolders,
	}
}

func describeMask(mask uint32) string {
	for name, basic := range basicRights() {
		if basic == mask {
			return name
		}
	}
	return fmt.Sprintf("%#x", mask)
}

// ParseRules reads `ACCOUNT: {perms: RIGHTS, applies_to: REACH}` entries. The rules have names, and no SIDs yet.
func ParseRules(written value.Value, deny bool) ([]Rule, error) {
	accounts, ok := written.(*value.Dict)
	if !ok && value.Truthy(written) {
		return nil, fmt.Errorf("win_perms and win_deny_perms %w", bind.Mismatch("a dict of accounts", written))
	}
	var rules []Rule
	for name, settings := range accounts.All() {
		rule, err := parseRule(settings)
		if err != nil {
			return nil, fmt.Errorf("the permissions of %s: %w", value.Str(name), err)
		}
		rule.Name, rule.Deny = value.Str(name), deny
		rules = append(rules, rule)
	}
	return rules, nil
}

func parseRule(written value.Value) (rule Rule, err error) {
	settings, ok := written.(*value.Dict)
	if !ok || !value.Truthy(settings.At("perms")) {
		return rule, bind.Mismatch("a dict that has `perms`", written)
	}
	rule.Written, rule.Reach = settings.At("perms"), toFiles|toFolders
	if reach := settings.At("applies_to"); reach != nil {
		if rule.Reach, err = choose(reaches(), reach, "a value of applies_to"); err != nil {
			return rule, err
		}
	}
	rights, isList := value.Items(rule.Written)
	if !isList {
		rule.Mask, err = choose(basicRights(), rule.Written, "a basic permission")
	}
	for _, right := range rights {
		bit, err := choose(advancedRights(), right, "an advanced permission")
		if err != nil {
			return rule, err
		}
		rule.Mask |= bit
	}
	return rule, err
}

func choose[T any](among map[string]T, written value.Value, what string) (T, error) {
	name := value.Str(written)
	chosen, known := among[name]
	if !known {
		return chosen, fmt.Errorf("%q is not %s%s", name, what, source.Suggest(name, slices.Sorted(maps.Keys(among))))
	}
	return chosen, nil
}
