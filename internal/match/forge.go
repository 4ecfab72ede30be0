package match

import (
	"cmp"
	"strings"

	"meshd/steer"
)

func cleanRepo(text string) string {
	name, _ := steer.CleanRepo(text)
	return name
}

// forgeRepos returns the names of the repository that a command of gh or glab acts on, or nil if that is not known.
func (w *walker) forgeRepos(in *invocation, at scope) []string {
	forge := in.top.Forge
	variable, set := at.variables.lookUp(forge.Variable)
	if !set {
		variable = w.getenv(forge.Variable)
	}
	name := cmp.Or(repoIn(in), in.value(forge.Options), variable)
	switch {
	case strings.Contains(name, "$") || name == "" && at.elsewhere:
		return nil
	case name != "":
		return []string{cleanRepo(name)}
	}
	return w.clone(at).ForgeNames(forge.Resolved, strings.Fields(forge.Prefers)...)
}

// repoIn returns the repository that a command's operand names: as itself, in a page's URL, or in an API's path.
func repoIn(in *invocation) string {
	ofRepo := nth(in.texts(subcommand), 0) == "repo"
	for a := range in.each(operand) {
		segments := strings.Split(a.text, "/")
		switch {
		case a.prose || a.doubtful && strings.Contains(a.text, "://") && !strings.Contains(a.text, "/pull/") && !strings.Contains(a.text, "/-/"):
		case in.Endpoint && strings.ContainsAny(nth(segments, 1), "{:"): // The program fills it in.
		case in.Endpoint && segments[0] == "repos" && len(segments) > 2:
			return segments[1] + "/" + segments[2]
		case in.Endpoint && segments[0] == "projects" && strings.Contains(nth(segments, 1), "%"):
			return strings.ReplaceAll(strings.ToLower(segments[1]), "%2f", "/")
		case strings.Contains(a.text, "://"):
			url := a.text
			for _, page := range []string{"/-/", "/pull/", "/issues/", "/merge_requests/"} {
				url, _, _ = strings.Cut(url, page)
			}
			return url
		case ofRepo && len(segments) > 1 && !a.doubtful:
			return a.text
		}
	}
	return ""
}
