package programs

// Includes are the clients' own commands that carry out a file.
const Includes = `\i \ir \include \. source .read`

// databases has the clients of databases.
func databases(name string, r *Row) bool {
	switch name {
	case "psql", "pgcli", "usql", "heroku pg:psql", "fly postgres connect":
		*r = Row{
			Code: SQL, Query: "-c", QueryFile: "-f", Same: "-c=--command -f=--file -h=--host -d=--dbname -U=--username -p=--port",
			Valued: "-h -d -U -p -v",
		}
	case "mysql", "mycli", "cqlsh", "cockroach sql", "trino", "presto":
		*r = Row{Code: SQL, Query: "-e", QueryFile: "--file", Joined: "-p", Same: "-e=--execute -h=--host -u=--user -D=--database", Valued: "-h -u -D -P"}
	case "sqlite3", "duckdb", "litecli":
		*r = Row{Code: SQL, Wordy: true, Query: "-c -s -cmd", QueryFile: "-init -f"}
	case "clickhouse-client", "clickhouse", "snowsql", "snow sql", "sqlcmd":
		*r = Row{Code: SQL, Query: "-q -Q --query", QueryFile: "-f -i --filename --queries-file"}
	case "bq":
		*r = Row{Code: SQL, DryRun: "--dry_run"}
	case "wrangler d1 execute", "prisma db execute", "supabase db query", "gcloud spanner databases execute-sql":
		*r = Row{Code: SQL, Query: "--command --sql", QueryFile: "--file"}
	case "sqlplus", "turso db shell", "pscale shell", "railway connect", "gcloud sql connect", "rails dbconsole", "manage.py dbshell", "artisan db",
		"wp db query", "drush sql:query", "drush sqlq", "console dbal:run-sql":
		*r = Row{Code: SQL}
	case "cockroach", "snow", "turso", "turso db", "pscale":
	case "pg_dump", "pg_dumpall":
		*r = Row{Outputs: "-f --file"}
	case "mysqldump":
		*r = Row{Outputs: "-r --result-file", Joined: "-p"}
	case "dropdb":
		*r = Row{Code: SQL, Says: "drop database", Valued: "-h -U -p"}
	case "dropuser":
		*r = Row{Code: SQL, Says: "drop user", Valued: "-h -U -p"}
	case "mysqladmin":
		*r = Row{Valued: "-h -u -P", Joined: "-p"}
	case "mysqladmin drop":
		*r = Row{Code: SQL, Says: "drop database"}
	case "redis-cli":
		*r = Row{Code: Commands, Valued: "-h -p -a -n -u"}
	case "mongosh":
		*r = Row{Code: Commands, Query: "--eval", QueryFile: "-f --file"}
	default:
		return false
	}
	return true
}
