package approval

import (
	"strings"
	"testing"

	"meshd/internal/match"
	"meshd/steer"
)

func TestMaskHidesValuesAndCredentialsAndKeepsTheRest(t *testing.T) {
	// A bar stands between two words.
	for words, want := range map[string]string{
		"git|push|--force-with-lease=main|origin|+hotfix:main": "git push --force-with-lease=main origin +hotfix:main",
		"git|push|git@github.com:acme/shop.git":                "git push git@github.com:acme/shop.git",
		"docker|push|acme/shop:1@sha256:abc":                   "docker push acme/shop:1@sha256:abc",
		"git|push|origin|$BRANCH":                              "git push origin $BRANCH",
		"TOKEN=s3cret|A+=s3 cret|make|deploy|ENV=s3cret":       "TOKEN=*** A+=*** make deploy ENV=***",
		"docker|run|-e|K=s3cret|--env=K=s3cret|-eK=s3cret":     "docker run -e K=*** --env=K=*** -eK=***",
		"git|push|https://ana:s3/c@ret@example.com/a.git":      "git push https://***@example.com/a.git",
		"git|push|--repo=https://s3cret@example.com/a.git":     "git push --repo=https://***@example.com/a.git",
		"migrate|ana:s3cret@tcp(db)/shop":                      "migrate ***@tcp(db)/shop",
		"curl|https://example.com/a?sig=s3cret&b=s3cret":       "curl https://example.com/a?sig=***",
		"curl|-H|Authorization: Bearer s3cret|example.com":     "curl -H 'Authorization: ***' example.com",
		"npm|publish|--token|s3cret|--api-key=s3cret|--tag|x":  "npm publish --token *** --api-key=*** --tag x",
		"helm|upgrade|--set|db.password=s3cret":                "helm upgrade --set db.password=***",
		"ssh|prod|cd a; K='s3 cret' deploy --password s3cret":  "ssh prod 'cd a; K=*** deploy --password ***'",
		"mysql|-uroot|-ps3cret|-P3306|shop":                    "mysql -uroot -p*** -P3306 shop",
		"mysqldump|-ps3 cret|shop":                             "mysqldump '-p***' shop",
		"mysql|-p|shop":                                        "mysql -p shop",
		"docker|login|-u|ana|-p|s3 cret|example.com":           "docker login -u ana -p *** example.com",
		"docker|run|-p|80:80|shop":                             "docker run -p 80:80 shop",
		"sshpass|-p|s3cret|ssh|-p|22|prod":                     "sshpass -p *** ssh -p 22 prod",
		"redis-cli|-a|s3cret|flushall":                         "redis-cli -a *** flushall",
		"curl|-su|ana:s3cret|--header=Cookie:s3cret":           "curl -su *** --header=Cookie:***",
		`curl|-d|{"password":"s3cret","a":"b"}`:                `curl -d {"password":"***","a":"b"}`,
		"npm|publish|--//r.example.com/:_authToken=s3cret":     "npm publish --//r.example.com/:_authToken=***",
		"npm|publish|--otp|s3cret|--bypass|a|--author|b":       "npm publish --otp *** --bypass a --author b",
		"helm|upgrade|--set|tag=v1,users[0].password=s3cret":   "helm upgrade --set tag=***",
		"helm|upgrade|--set|image.tag=v1,u[0].token=s3cret":    "helm upgrade --set image.tag=***",
		"deploy|--db-pass|s3cret|--oauth2-bearer|s3cret":       "deploy --db-pass *** --oauth2-bearer ***",
		"twine|upload|-u|__token__|-p|s3cret|a.whl":            "twine upload -u __token__ -p *** a.whl",
		"gh|secret|set|KEY|--body|s3 cret|-R|acme/shop":        "gh secret set KEY --body *** -R acme/shop",
		"aws|configure|set|aws_secret_access_key|s3cret":       "aws configure set aws_secret_access_key ***",
		"npm|config|set|//r.example.com/:_authToken|s3cret":    "npm config set //r.example.com/:_authToken ***",
		"psql|-c|ALTER USER a PASSWORD 's3''cret'; COMMIT":     `psql -c 'ALTER USER a PASSWORD '\''***'\''; COMMIT'`,
		"curl|-d|{'password': 's3cret'}":                       `curl -d '{'\''password'\'': '\''***'\''}'`,
		"echo|a\x1b[2J\nb":                                     `echo 'a\x1b[2J\nb'`,
	} {
		if got := Cut(mask(strings.Split(words, "|"))); got != want {
			t.Errorf("%q: got %q, want %q", words, got, want)
		}
	}
}

func TestASecretIsHiddenInARequestAndInAStoryHoweverItIsGiven(t *testing.T) {
	for _, call := range []string{
		`helm upgrade --set-string auth.secretKey=hush`,
		`helm upgrade --set "env[0].value=hush hush"`,
		`helm upgrade --set-json 'a.db={"b":"hush"}'`,
		`terraform apply -var 'a=hush hush'`,
		`mvn deploy -Dsonar.login=hush -Dgpg.passphrase="hush hush"`,
		`kubectl create secret generic a --from-literal=tls.key=hush --from-literal=.dockerconfigjson=hush`,
		`kubectl patch secret a -p '{"stringData":{"a":"hush"}}'`,
		`docker build --build-arg=a.b=hush .`,
		`curl -d '{"DB_PASS": "hush", "clientSecretValue":"hush", "tokens":["hush", "hush"], "otp": 4711}'`,
		`curl -d "{\"password\":\"hush\"}" -d '{"a":"{\"pwd\":\"hush\"}"}' -d 'user[password]=hush'`,
		`curl -H 'X-Auth-Key: hush' -H "Authorization: Bearer hush"`,
		`curl https://hooks.slack.com/services/T0/B0/hush0000000000000000`,
		`deploy --secret-key hush --pass=hush --secret-string hush -storepass hush --password 'hush hush'`,
		`deploy ghp_hush0000000000000000`,
		`aws ssm put-parameter --name a --value hush`,
		`sqlcmd -U sa -P "hush hush"`,
		`dotnet nuget push a.nupkg -k hush`,
		`pulumi config set --secret a hush`,
		`psql -c "ALTER USER a WITH PASSWORD 'hush'"`,
		`ssh prod "helm upgrade --set db.a=hush"`,
	} {
		program := strings.Fields(call)[0]
		request, _ := Describe(match.NewChecker(match.Call{Command: call, Cwd: t.TempDir()}).Pieces(&steer.Order{Commands: []string{program}}))
		for _, got := range []string{request, Mask(call)} {
			if !strings.HasPrefix(got, program) || strings.Contains(got, "hush") || strings.Contains(got, "4711") {
				t.Errorf("%s gives %s", call, got)
			}
		}
	}
}

func TestACommandWithNoSecretKeepsItsSpelling(t *testing.T) {
	for _, call := range []string{
		`git commit -m "it's done" && git push origin fix-auth:main`,
		`kubectl delete secret db -l app.kubernetes.io/name=shop --namespace=prod`,
		`deploy --secret-name a --token-file b --password-stdin c --monkey d --bypass e sk-learn`,
	} {
		if got := Mask(call); got != call {
			t.Errorf("%s gives %s", call, got)
		}
	}
}

func TestACommandThatIsCutSaysSo(t *testing.T) {
	got := Cut(mask([]string{"git", "push", strings.Repeat("é", MaxCommand), "--force"}))
	if len(got) > MaxCommand || !strings.Contains(got, "NOT shown") || Cut(got) != got {
		t.Errorf("got %d bytes that end in %q", len(got), got[len(got)-50:])
	}
}

func TestARequestHasTheCodeThatACommandIsHandedAndNoFilesContent(t *testing.T) {
	veto := &steer.Order{Commands: []string{"psql"}, Paths: []string{"a.go"}}
	for call, want := range map[string]string{
		"echo 'drop table users' | psql shop":             "psql shop <<< 'drop table users'",
		"psql <<E\nUPDATE a SET b=s3cret\nE":              "psql <<< 'UPDATE a SET b=***'",
		"echo s3cret | sudo -S psql -l":                   "psql -l",
		"psql < sql/drop.sql":                             "psql < drop.sql",
		"git apply <<E\n--- a/a.go\n+++ b/a.go\n+text\nE": "git apply",
	} {
		if got, _ := Describe(match.NewChecker(match.Call{Command: call, Cwd: t.TempDir()}).Pieces(veto)); got != want {
			t.Errorf("%q: got %q, want %q", call, got, want)
		}
	}
}

func TestARequestHasTheMatchedPartsAlone(t *testing.T) {
	veto := &steer.Order{Commands: []string{"deploy"}, Paths: []string{"*.sql"}}
	for call, want := range map[string]string{
		"cat notes && deploy shop | tail":       "deploy shop",
		"TOKEN=s3cret deploy shop":              "TOKEN=*** deploy shop",
		"env TOKEN=s3cret deploy shop":          "TOKEN=*** deploy shop",
		"T=s3cret; deploy $T":                   "T=*** deploy $T",
		`T=s3cret; sh <<< "deploy $T"`:          "T=*** deploy ***",
		"deploy a; sudo deploy b":               "deploy a; deploy b",
		"ssh prod deploy shop":                  "deploy shop (through ssh)",
		"ls; rm a.sql; echo s3cret > sub/b.sql": "rm a.sql; sub/b.sql",
	} {
		got, programs := Describe(match.NewChecker(match.Call{Command: call, Cwd: t.TempDir()}).Pieces(veto))
		if got != want || programs != "deploy" && programs != "rm" {
			t.Errorf("%q: got %q of %q, want %q", call, got, programs, want)
		}
	}
}
