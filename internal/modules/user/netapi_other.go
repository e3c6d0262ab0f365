//go:build !windows

package user

func nativeAPI() netAPI { return nil }
