package config

import (
	"cmp"
	"errors"
)

// readSyndic takes a syndic's settings from those of the master that it sits beside, under a minion's names.
func readSyndic(dir string) (*Config, error) {
	master, err := Read(dir, Master, nil)
	if err != nil {
		return nil, err
	}
	minion, err := Read(master.Dir, Minion, nil)
	if err != nil {
		return nil, err
	}
	syndic := New(master.Dir, Syndic, nil)
	for own, given := range map[string]string{
		"master":        "syndic_master",
		"publish_port":  "syndic_master_publish_port",
		"brine_port":    "syndic_brine_port",
		"master_finger": "syndic_finger",
		"log_file":      "syndic_log_file",
		"pidfile":       "syndic_pidfile",
		"root_dir":      "root_dir",
		"user":          "user",
		"log_level":     "log_level",
	} {
		if master.Written(given) {
			syndic.Values.Set(own, master.Values.At(given))
			syndic.positions[own] = master.positions[given]
		}
	}
	if id := cmp.Or(master.Text("syndic_id"), master.Text("id")); id != "" {
		syndic.Values.Set("id", id)
	}
	syndic.resolveSDB(master)
	if id := minion.Text("id"); id != "" && !syndic.Values.Has("id") {
		own, err := minion.lookUp(id)
		if err != nil {
			return nil, minion.Errorf("id", `the setting "id": %w`, err)
		}
		syndic.Values.Set("id", own)
	}
	if !master.Written("syndic_master") {
		return nil, errors.New("set syndic_master in the master's settings, to the address of the master above")
	}
	return syndic, nil
}
