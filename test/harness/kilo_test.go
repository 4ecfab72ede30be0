package harness

func kilo() harness {
	h, program := opencode1(), modules("kilo", "@kilocode/cli-"+npmPlatform()+"/bin/kilo")
	h.name, h.meshdName = "kilo", "kilo"
	h.isFork, h.asksWhyNot = true, "Reject permission"
	h.configure = func(d *desk) []string {
		d.linkPluginTypes("kilo", ".config/kilo")
		return configureOpenCodeAs(d, "kilo", "KILO_TELEMETRY_LEVEL=off")
	}
	h.headless, h.terminal, h.readOnly = []string{program, "run"}, []string{program, "--prompt"}, []string{program, "--agent=plan", "--prompt"}
	return h
}
