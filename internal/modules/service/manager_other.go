//go:build !windows

package service

func nativeManager() controlManager { return nil }
