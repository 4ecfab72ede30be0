//go:build !linux

package main

import "errors"

func setNeighbours([]string, bool) error { return errors.ErrUnsupported }
