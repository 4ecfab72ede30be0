package match

import (
	"slices"
	"strings"
	"testing"
)

func TestAProgramIsFoundInsideTheOneThatBundlesIt(t *testing.T) {
	tryTable(t, `
	command kubectl delete namespace
	+ microk8s kubectl delete ns a
	+ k3s kubectl -n b delete ns a
	+ minikube kubectl -- delete ns a
	- minikube kubectl -- get ns
	command npm publish
	+ npm pub
	command git push
	+ node --run release
	- node --run test`)
}

func TestSQLIsFoundInTheFilesThatCodeReads(t *testing.T) {
	tryTable(t, `
	command DROP TABLE
	+ psql -c "$(cat migrations/1.sql)"
	+ psql -c "begin; $(< migrations/1.sql)"
	+ psql -c '\i migrations/1.sql'
	+ cd migrations && sqlite3 a.db '.read 1.sql'
	+ mysql <<E⏎use shop; SOURCE migrations/1.sql;⏎E
	- psql -c '\i new/migrations/2.txt'
	- psql -c '-- \i migrations/1.sql'`)
}

func TestProgramsHaveSynonymsAndLaunchers(t *testing.T) {
	tryTable(t, `
	command docker rm*
	+ docker container remove a
	+ docker image rm a
	- docker run --rm a
	command systemctl restart nginx
	+ systemctl restart nginx.service
	- systemctl restart nginx.socket
	command systemctl stop nginx.service
	+ systemctl stop nginx
	command git checkout .
	+ git checkout ./
	- git checkout ../
	command docker rm db
	+ docker rm -f web db
	command docker push
	+ docker buildx build --push .
	- docker build .
	command kubectl delete ns prod
	+ kubectl --context a delete namespaces/prod
	- kubectl delete ns dev
	command kubectl delete *prod*
	+ kubectl -n prod delete pod a
	command helm uninstall
	+ helm -n a del web
	command terraform destroy
	+ terraform -chdir=a apply --destroy
	- terraform plan -destroy
	command vercel deploy --prod
	+ npx vercel --prod
	- vercel logs --prod
	command npm run build
	+ yarn build
	+ pnpm -F web run build
	+ turbo build
	command npm
	- pnpm run build
	command yarn test
	+ npm t
	- test -f a
	command pnpm prisma migrate
	+ bunx prisma@5 migrate dev
	command pnpm --filter web build
	- pnpm --filter api build
	+ pnpm -F web run build
	command sudo npm install -g
	+ sudo -E npm i --global a
	- npm i -g a
	command ssh prod systemctl restart
	+ ssh -p 2 prod 'sudo systemctl restart a'
	- ssh dev systemctl restart a
	command bundle exec rails db:drop
	+ bin/rake db:create db:drop
	+ heroku run -a x rails db:drop
	+ kamal app exec 'bin/rails db:drop'
	command sudo *install*
	+ sudo npm i a
	- npm i a
	command bash *scripts/*
	+ bash -x scripts/a.sh
	command rails
	+ rails s
	- rake a
	command php artisan migrate:fresh
	+ ./vendor/bin/sail art migrate:fresh
	+ lando php artisan migrate:fresh
	command python3 manage.py flush
	+ django-admin flush
	+ gcloud compute ssh a --command 'python -m django flush'
	command curl -X POST
	+ curl -sd a=b u
	+ curl --request post u
	- curl -G -d a=b u
	command git branch -D
	+ git branch -df a
	- git branch -d a
	command git * -D
	+ git branch --delete --force a
	command railway up
	+ npx @railway/cli up`)
}

func TestHelpAndDryRunsPass(t *testing.T) {
	for pattern, calls := range map[string][2][]string{
		"git push":           {{"git push -o --help", "git push -n --no-dry-run", "npm run release --dry-run"}, {"git push -h", "git push --help", "git push -nf", "make -n push"}},
		"git push --dry-run": {{"git push -n"}, {"git push"}},
		"git commit -n":      {{"git commit -anm a", "git commit --no-verif"}, {"git commit -uno", "git commit -Sn"}},
		"kubectl delete":     {{"kubectl delete a --dry-run=none"}, {"kubectl --dry-run=client delete a"}},
		"helm upgrade":       {{"helm upgrade a --dry-run=false"}, {"helm upgrade a --dry-run"}},
		"npx prisma migrate": {{"npx prisma migrate --dry-run"}, {"npx prisma migrate --help"}},
		"terraform apply":    {{"terraform apply"}, {"terraform apply -help"}},
		"psql":               {{"psql -h db", "psql --version=2", "psql shop --version"}, {"psql --help", "psql --version"}},
		"aws s3 rm":          {{"aws s3 rm a"}, {"aws s3 rm a --dryrun"}},
	} {
		tryTable(t, "command "+pattern+"\n+ "+strings.Join(calls[0], "\n+ ")+"\n- "+strings.Join(calls[1], "\n- "))
	}
}

func TestSQLIsFoundWhereverAClientGetsIt(t *testing.T) {
	for _, pattern := range []string{"DROP TABLE", "drop table orders", "*DROP TABLE*", "psql *DROP TABLE*", "psql*drop table*", "psql -c 'DROP TABLE*'"} {
		tryTable(t, "command "+pattern+`
		+ psql -c 'begin;Drop   Table if exists public."orders"'
		+ echo 'drop table orders' | docker exec -i db psql
		+ printf 'DROP\nTABLE orders' | tee log | sudo -u postgres psql
		+ cat <<E | ssh db psql⏎drop /* now */ table orders⏎E
		+ psql -c "$(cat <<'E'⏎DROP TABLE orders⏎E⏎)"
		+ Q='drop table orders'; psql --command="$Q"
		+ psql -f migrations/1.sql
		+ psql < migrations/1.sql
		- psql -c "select 1 where a = 'drop table orders' -- drop table orders"
		- grep -r 'DROP TABLE orders' .
		- echo 'DROP TABLE orders' > a.sql
		- git commit -m 'DROP TABLE orders'`)
	}
	tryTable(t, `
	command TRUNCATE TABLE
	+ mysql -e 'truncate a'
	+ sqlite3 a.db 'TRUNCATE TABLE a'
	- truncate -s 0 a
	command truncate
	+ truncate -s 0 a
	command DROP DATABASE
	+ dropdb shop
	command psql -h prod *DELETE FROM*
	+ psql --host=prod -c 'delete from a'
	- psql -h dev -c 'delete from a'
	command redis-cli FLUSHALL
	+ redis-cli -h a flushall
	command mongosh *dropDatabase*
	+ mongosh --eval 'db.dropDatabase( )'
	command git stash drop
	+ git stash drop`)
}

func TestWritesUnderAPath(t *testing.T) {
	tryTable(t, `
	path migrations/**
	+ git restore .
	+ git checkout HEAD~1 migrations/1.sql
	+ git restore '*.sql'
	+ cd src && git checkout -- :/
	+ git clean -fd
	+ git reset --hard
	+ git apply fix.patch
	+ patch -p1 < fix.patch
	+ find . -name '*.sql' -delete
	+ find . -name '*.sql' -exec sh -c 'rm "$1"' _ {} \;
	+ find migrations -print0 | xargs -0 -I % mv % %.bak
	+ find migrations -type f | while read -r f; do rm "$f"; done
	+ rm $(git ls-files '*.sql')
	+ echo migrations/1.sql | xargs rm
	+ fd -e sql -x sd a b
	+ cp src/a.go {lib,migrations}/a
	+ rsync -a new/ .
	+ tar xzf a.tgz -C migrations
	+ tar -xf a.tar migrations/1.sql
	+ unzip -o a.zip -d migrations
	+ gzip migrations/1.sql
	+ ruby -pi -e a migrations/1.sql
	+ prettier --write migrations
	+ cd migrations && curl -fsSLO https://h/2.sql
	+ cd migrations && wget -q https://h/2.sql?a=b
	+ wget -P migrations "$URL"
	+ docker cp db:/2.sql migrations/
	+ kubectl cp db:/2.sql migrations/2.sql -c main
	+ aws s3 cp s3://b/2.sql migrations
	+ pg_dump -sf migrations/2.sql shop
	- cd migrations && curl https://h/2.sql
	- cd migrations && wget -qO- https://h/2.sql
	- docker cp migrations/1.sql db:/
	- aws s3 cp migrations/1.sql s3://b/
	+ cd .claude/worktrees/fix && git checkout .
	- git restore --staged .
	- git restore . ':!migrations'
	- git checkout src
	- git checkout -b migrations
	- git clean -nd
	- git clean -fd src
	- find . -name '*.pyc' -delete
	- find . -name '*.sql' -not -path '*/migrations/*' -delete
	- find . -maxdepth 1 -name '*.sql' -delete
	- find migrations -exec cat {} +
	- find migrations -type f -exec cp {} /tmp \;
	- grep -rl a . --include '*.go' | xargs sed -i s/a/b/
	- git ls-files | grep -v migrations | xargs sed -i s/a/b/
	- cp migrations/1.sql{,.bak} /tmp
	- rm '{src,migrations}'
	- tar czf /tmp/a.tgz migrations
	- tar xf a.tar
	- unzip -l a.zip -d migrations
	- prettier --check migrations
	- yq . migrations/a
	- rm -rf .claude/worktrees/fix
	path *.sql
	+ mv migrations old
	+ rm -rf ../shop
	- rm -rf src node_modules
	path .env
	- rm -rf *
	path */migrations/*.txt
	+ rm -r new
	path .claude/**
	- cd .claude/worktrees/fix && touch src/a && git restore src`)
}

func TestScriptsAreLookedInto(t *testing.T) {
	tryTable(t, `
	repo acme/shop
	command git push
	+ git up
	+ git ship main
	+ git -c alias.p=push p upstream
	+ npm run release
	+ cd src && yarn deploy
	+ npm run g -- push upstream
	+ npm version patch
	+ make push
	+ make -j 4 release
	+ scripts/dev.sh release
	+ bash scripts/dev.sh now
	+ sh scripts/dev.sh "$WHAT"
	+ sh scripts/flags.sh -p
	+ cat > a.sh <<E⏎git push upstream⏎E⏎bash a.sh
	+ cat scripts/flags.sh | sh
	- git last
	- npm test
	- make
	- make push REMOTE=origin
	- scripts/dev.sh
	- scripts/dev.sh lint
	- cat scripts/dev.sh
	- scripts/tool.py
	- scripts/loop.sh
	- ssh a make push
	command npm publish
	+ make release
	+ pnpm --filter @acme/kit out
	+ npm run out -w packages/ui
	+ yarn workspace @acme/kit out
	+ pnpm -r out
	- npm run out
	path migrations/**
	+ cd src; ../scripts/dev.sh wipe`)
}

func TestEachPartThatMatchesIsNamedWithItsLine(t *testing.T) {
	var got []string
	call := Call{Command: "git push; git status; npm run release; make push; scripts/dev.sh release; git up", Cwd: fork(t)}
	for part := range NewChecker(call).Parts(Patterns{Commands: []string{"git push"}}, "") {
		got = append(got, part.Origin())
	}
	want := []string{
		"", "It would run `git push upstream`, from package.json:3.", "It would run `git push upstream main`, from Makefile:5.",
		"It would run `git push upstream main`, from scripts/dev.sh:3.", "It would run `git push upstream`, from the git alias up.",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestRarerSpellingsOfACommand(t *testing.T) {
	tryTable(t, `
	command git push
	+ git send-pack git@h:acme/shop main
	+ echo 'git push' | at now + 5 minutes
	+ batch <<E⏎git push⏎E
	- echo 'git push' | at -l
	command systemctl restart nginx
	+ sudo service nginx restart
	- service nginx status
	command service nginx stop
	+ systemctl stop nginx.service
	command DROP TABLE
	+ mysql -e 'drop tables a, b'
	command TRUNCATE
	+ mysql -e 'truncate a'
	- mysql -e 'select truncate(1.25, 1)'
	path migrations/**
	+ go build -o migrations/run ./cmd
	- go build -o bin/run ./migrations`)
}
