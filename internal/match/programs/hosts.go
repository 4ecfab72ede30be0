package programs

// hosts has the programs that reach other machines: ssh, and those of clouds and hosting services.
func hosts(name string, r *Row) bool {
	switch name {
	case "ssh":
		*r = Row{Runs: Line, Operands: 1, Elsewhere: true, Valued: "-B -b -c -D -E -e -F -I -i -J -L -l -m -O -o -p -Q -R -S -W -w"}
	case "ansible-playbook":
		*r = Row{AnyOrder: true, DryRun: "-C --check --syntax-check --list-tasks --list-hosts", Same: "-i=--inventory -l=--limit", Valued: "-i -l -e"}
	case "ansible":
		*r = Row{Inline: "-a --args", Elsewhere: true, DryRun: "-C --check"}
	case "terraform":
		*r = Row{Wordy: true, Chdir: "-chdir", Complete: true, Help: "-h -help", Valued: "-var -var-file -target -state -out", DryRun: "-dry-run"}
	case "terraform apply":
		*r = Row{Runs: Other, When: "-destroy", As: "$0 destroy", Launcher: true}
	case "terraform run-all", "terraform run":
		*r = Row{Runs: Command, As: "$0", Launcher: true}
	case "terraform state":
		*r = Row{Aliases: "rm=remove mv=move"}
	case "pulumi":
		*r = Row{Aliases: "up=update destroy=down=dn", Same: "-s=--stack -y=--yes", Valued: "-s", Chdir: "-C --cwd", DryRun: "--preview-only", Help: "-h"}
	case "aws":
		*r = Row{Valued: "--profile --region --output --endpoint-url --query", DryRun: "--dryrun --dry-run --generate-cli-skeleton"}
	case "aws s3", "gcloud storage", "gsutil":
	case "aws s3 cp", "gcloud storage cp", "gsutil cp":
		*r = Row{Writes: Copies, Valued: "--exclude --include"}
	case "aws athena", "aws rds-data", "aws redshift-data":
		*r = Row{Code: SQL, Query: "--query-string --sql --sqls"}
	case "gcloud":
		*r = Row{Valued: "--project --account --configuration --region --zone --format", Same: "-q=--quiet", Help: "-h"}
	case "gcloud alpha", "gcloud beta":
		*r = Row{Runs: Other, As: "gcloud", Launcher: true}
	case "gcloud compute", "gcloud sql", "gcloud spanner", "gcloud spanner databases":
	case "gcloud compute ssh":
		*r = Row{Inline: "--command", From: "--", Elsewhere: true}
	case "az":
		*r = Row{Same: "-g=--resource-group -n=--name -y=--yes", Valued: "-g -n --subscription", DryRun: "--what-if --dryrun --dry-run", Help: "-h"}
	case "cdk", "sam", "firebase", "eas", "amplify", "doctl":
		*r = Row{Valued: "--profile --project", DryRun: "--dry-run", Help: "-h"}
	case "serverless":
		*r = Row{Same: "-s=--stage -r=--region", Valued: "-s -r", Help: "-h"}
	case "vercel":
		*r = Row{
			Default: "deploy", Same: "--prod=--production -y=--yes -t=--token -S=--scope", Valued: "-t -S --target", Chdir: "--cwd",
			Help: "-h -v --version", Aliases: "remove=rm list=ls",
			Own: "alias bisect blob build cache certs dev dns domains env git help init inspect integration link login logout logs project promote pull redeploy rollback switch teams whoami",
		}
	case "netlify":
		*r = Row{Same: "-p=--prod -s=--site", Valued: "-s", Messages: "-m --message", Help: "-h"}
	case "netlify dev:exec":
		*r = Row{Runs: Command, Valued: "--context"}
	case "wrangler":
		*r = Row{Aliases: "deploy=publish", Same: "-e=--env", Valued: "-e -c --config", DryRun: "--dry-run", Help: "-h"}
	case "vercel deploy", "wrangler d1", "supabase db", "fly ssh", "fly postgres", "fly machine", "kamal app", "kamal server":
	case "supabase":
		*r = Row{Valued: "--workdir --db-url", DryRun: "--dry-run", Help: "-h", Aliases: "migration=migrations"}
	case "fly":
		*r = Row{
			Same: "-a=--app -y=--yes", Valued: "-a -c --config", Help: "-h",
			Aliases: "apps=app apps+destroy=destroy postgres=pg machine=machines=m volumes=volume=vol",
		}
	case "fly apps", "fly volumes":
		*r = Row{Aliases: "destroy=delete=rm"}
	case "fly ssh console", "fly console":
		*r = Row{Inline: "-C --command", Elsewhere: true}
	case "fly machine exec":
		*r = Row{Runs: Line, Operands: 1, Elsewhere: true}
	case "heroku":
		*r = Row{
			Same: "-a=--app -r=--remote", Valued: "-a -r", Help: "-h",
			Aliases: "apps:destroy=destroy=apps:delete pg:psql=psql ps:restart=restart ps:scale=scale releases:rollback=rollback",
		}
	case "heroku run", "heroku run:detached", "heroku ps:exec":
		*r = Row{Runs: Line, Elsewhere: true, Valued: "-e -s --env --size --type"}
	case "railway":
		*r = Row{Same: "-e=--environment -s=--service", Valued: "-e -s", Help: "-h", Aliases: "run=local"}
	case "railway run", "heroku local:run":
		*r = Row{Runs: Command}
	case "railway ssh", "kamal app exec", "kamal server exec":
		*r = Row{Runs: Line, Elsewhere: true}
	case "kamal":
		*r = Row{Same: "-d=--destination", Valued: "-d -h -r -c --hosts --roles"}
	case "dokku", "platform", "upsun", "eb":
		*r = Row{Valued: "-e -p --environment --project"}
	case "dokku run":
		*r = Row{Runs: Command, Operands: 1, Elsewhere: true}
	case "platform ssh", "upsun ssh":
		*r = Row{Runs: Line, Elsewhere: true}
	case "eb ssh":
		*r = Row{Inline: "-c --command", Elsewhere: true}
	case "aws ecs":
	case "aws ecs execute-command":
		*r = Row{Inline: "--command", Elsewhere: true}
	default:
		return false
	}
	return true
}
