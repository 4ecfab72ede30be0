package programs

// forges has the command lines of GitHub and GitLab.
func forges(name string, r *Row) bool {
	switch name {
	case "gh":
		*r = Row{
			Forge: &Forge{Options: "-R", Variable: "GH_REPO", Resolved: "gh-resolved", Prefers: "upstream github origin"}, Same: "-R=--repo",
			Valued: "-R", Messages: "-t -b -q -S --title --body --search --notes --jq --template --json --subject --comment", Help: "-h",
			Aliases: "pr+checkout=co codespace=cs extension=ext=extensions",
		}
	case "gh pr", "gh issue", "gh release", "gh repo", "gh gist":
		*r = Row{Aliases: "create=new list=ls"}
	case "gh secret", "gh variable":
		*r = Row{Aliases: "delete=remove list=ls"}
	case "gh pr create":
		*r = Row{DryRun: "--dry-run", Same: "-B=--base -d=--draft -H=--head", Valued: "-B -H"}
	case "gh pr merge":
		*r = Row{Same: "-s=--squash -m=--merge -r=--rebase -d=--delete-branch"}
	case "gh pr review":
		*r = Row{Same: "-a=--approve -r=--request-changes"}
	case "gh pr checkout", "glab mr checkout":
		*r = Row{Git: Switches}
	case "gh release create":
		*r = Row{Same: "-d=--draft -p=--prerelease -n=--notes"}
	case "gh workflow":
	case "gh workflow run":
		*r = Row{Same: "-r=--ref -f=--raw-field -F=--field", Valued: "-r -f -F"}
	case "gh repo clone", "glab repo clone":
		*r = Row{Git: Clones}
	case "gh repo fork":
		*r = Row{Git: Clones, When: "--clone"}
	case "gh api", "glab api":
		*r = Row{
			Endpoint: true, Code: GraphQL, Query: "-f -F", QueryFile: "--input", Sends: "-f -F --input", Complete: true,
			Same: "-X=--method -f=--raw-field -F=--field -H=--header", Valued: "-X -H -p --preview --hostname --cache",
		}
	case "glab":
		*r = Row{
			Forge: &Forge{Options: "-R", Variable: "GITLAB_REPO", Resolved: "glab-resolved", Prefers: "upstream gitlab origin"}, Same: "-R=--repo",
			Valued: "-R", Messages: "-t -m --title --description --message --notes --search", Help: "-h",
			Aliases: "ci=pipe=pipeline repo=project variable=var",
		}
	case "glab mr":
		*r = Row{Aliases: "merge=accept create=new list=ls delete=del"}
	case "glab mr merge":
		*r = Row{Same: "-s=--squash -r=--rebase -d=--remove-source-branch -y=--yes"}
	case "glab repo", "glab release", "glab issue":
		*r = Row{Aliases: "list=ls"}
	default:
		return false
	}
	return true
}
