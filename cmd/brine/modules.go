package main

import (
	"brine/internal/call"
	"brine/internal/fleet/functions"
	"brine/internal/modules/alternatives"
	"brine/internal/modules/archive"
	"brine/internal/modules/cmd"
	"brine/internal/modules/config"
	"brine/internal/modules/cp"
	"brine/internal/modules/debconf"
	"brine/internal/modules/environ"
	"brine/internal/modules/file"
	"brine/internal/modules/gem"
	"brine/internal/modules/grains"
	"brine/internal/modules/hashutil"
	"brine/internal/modules/ini"
	"brine/internal/modules/log"
	"brine/internal/modules/match"
	"brine/internal/modules/mine"
	"brine/internal/modules/module"
	"brine/internal/modules/npm"
	"brine/internal/modules/pillar"
	"brine/internal/modules/pip"
	"brine/internal/modules/pkg"
	"brine/internal/modules/random"
	"brine/internal/modules/service"
	"brine/internal/modules/slsutil"
	"brine/internal/modules/state"
	"brine/internal/modules/sys"
	"brine/internal/modules/test"
	"brine/internal/modules/user"
	"brine/internal/modules/virtualenv"
	"brine/internal/python"
)

// modules returns every function and state that a user can call.
func modules() *call.Registry {
	return call.NewRegistry(
		alternatives.Register,
		archive.Register,
		cmd.Register,
		config.Register,
		cp.Register,
		debconf.Register,
		environ.Register,
		file.Register,
		functions.Register,
		gem.Register,
		grains.Register,
		ini.Register,
		log.Register,
		npm.Register,
		pip.Register,
		pkg.Register,
		random.Register,
		mine.Register,
		hashutil.Register,
		match.Register,
		module.Register,
		pillar.Register,
		python.Register,
		service.Register,
		slsutil.Register,
		state.Register,
		sys.Register,
		test.Register,
		user.Register,
		virtualenv.Register,
	)
}
