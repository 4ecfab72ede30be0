package doctor

import (
	"runtime"

	"meshd/internal/install"
	"meshd/internal/service"
)

// service says nothing where there is none: the daemon's finding says whether one is needed.
func (f *Findings) service(env install.Env) {
	r, err := service.Env{OS: runtime.GOOS, Getenv: env.Getenv, Home: env.Home, Store: env.Store}.Inspect()
	if err == nil && r.Outdated {
		f.add("service", Warning, r.Path+" is out of date: it is not what this version of meshd writes", "meshd service install")
	}
}
