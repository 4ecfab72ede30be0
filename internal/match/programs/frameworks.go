package programs

// frameworks has the frameworks' own commands, and the launchers of their development environments.
func frameworks(name string, r *Row) bool {
	switch name {
	case "rails":
		*r = Row{
			Runs: Other, As: "rake", Launcher: true, Help: "-h", Aliases: "generate=g destroy=d console=c server=s test=t runner=r dbconsole=db",
			Except: "new plugin",
		}
	case "rails generate", "rails destroy":
		*r = Row{DryRun: "-p --pretend"}
	case "rake":
		*r = Row{AnyOrder: true, DryRun: "-n --dry-run -T --tasks", Help: "-h"}
	case "spring", "foreman run", "honcho run":
		*r = Row{Runs: Command, Launcher: true, Valued: "-e"}
	case "foreman", "honcho", "symfony", "lando", "wp", "wp db", "drush", "prisma", "prisma db", "alembic", "mix":
		*r = Row{Help: "-h"}
	case "artisan":
		*r = Row{DryRun: "--pretend", Help: "-h", Valued: "--env --database"}
	case "manage.py":
		*r = Row{DryRun: "--dry-run --plan", Help: "-h", Valued: "--settings --database"}
	case "console":
		*r = Row{DryRun: "--dry-run --dump-sql", Help: "-h", Same: "-e=--env", Valued: "-e"}
	case "alembic upgrade", "alembic downgrade":
		*r = Row{DryRun: "--sql"}
	case "symfony console":
		*r = Row{Runs: Other, As: "console", Launcher: true}
	case "symfony run":
		*r = Row{Runs: Command, Launcher: true}
	case "symfony php":
		*r = Row{Runs: Other, As: "php", Launcher: true}
	case "sail":
		*r = Row{Runs: Command, Launcher: true, Elsewhere: true, Aliases: "artisan=art=a", Except: "up down stop restart ps build shell share open test"}
	case "ddev":
		*r = Row{Aliases: "artisan=art exec=."}
	case "ddev exec", "sail exec", "sail run":
		*r = Row{Runs: Line, Launcher: true, Elsewhere: true, Valued: "-s -d --service --dir"}
	case "sail artisan", "ddev artisan", "lando artisan", "ddev php", "lando php", "ddev composer", "lando composer", "ddev npm", "lando npm",
		"ddev npx", "ddev yarn", "lando yarn", "ddev drush", "lando drush", "ddev wp", "lando wp", "ddev console", "lando console", "ddev mysql",
		"lando mysql", "ddev psql", "lando psql":
		*r = Row{Runs: Other, As: "$1", Launcher: true, Elsewhere: true}
	case "lando ssh", "vagrant ssh":
		*r = Row{Inline: "-c --command", Elsewhere: true}
	case "vagrant":
		*r = Row{Same: "-f=--force", Help: "-h"}
	case "devcontainer":
	case "devcontainer exec":
		*r = Row{Runs: Command, Elsewhere: true, Valued: "--workspace-folder --config"}
	default:
		return false
	}
	return true
}
