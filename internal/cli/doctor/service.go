package doctor

import (
	"meshd/internal/install"
	"meshd/internal/service"
	"meshd/internal/sys"
)

// service says nothing where there is none: the daemon's finding says whether one is needed.
func (f *Findings) service(env install.Env) {
	r, err := service.Env{Manager: sys.ServiceManager, Getenv: env.Getenv, Home: env.Home, Store: env.Store}.Inspect()
	if err == nil && r.Outdated {
		f.add("service", Warning, r.Path+" is out of date: it is not what this version of meshd writes", "meshd service install")
	}
}
