package steer

import (
	"math/rand/v2"
	"testing"
)

func TestARemotesCredentialsAreNoPartOfItsName(t *testing.T) {
	for want, urls := range map[string][]string{
		"acme/shop": {
			"https://ben:abc/SECRET@host/acme/shop", "https://ben:123/SECRET@host:8443/acme/shop.git", "https://abc/SECRET@host/acme/shop",
			"https://ben@acme.com:a@b/SECRET@host/acme/shop", "https://ben:a?b#SECRET@host/acme/shop", "https://ben:a/b?SECRET@host/acme/shop",
			"https://host/acme/shop.git?private_token=SECRET", "https://host/acme/shop/?a=b/SECRET", "https://host/acme/shop#SECRET",
			"https://host/acme/shop.git;token=SECRET", "https://host/acme/shop.git&token=SECRET", "https://host/acme/shop?user=ben@SECRET",
			"https://ben:a/SECRET@host/acme/shop?token=SECRET", "ben:SECRET@host:acme/shop.git", "oauth2:SECRET@host/acme/shop",
			"git@host:acme/shop.git?token=SECRET", "https:/ben:SECRET@host/acme/shop", "hg::https://ben:SECRET@host/acme/shop",
			"https://proxy/https://ben:SECRET@host/acme/shop", "ssh://git@[::1]:22/acme/shop", "git@[::1]:acme/shop", "gh:acme/shop",
			"https://github.com/acme/shop/tree/main", "https://bitbucket.org/acme/shop/src/main/", "https://host/acme/shop/-/merge_requests/7",
		},
		"c#":               {"C#"},
		"acme/r%26d%20x/a": {"https://ben:a%40%23%3FSECRET@dev.azure.com/acme/R%26D%20x/_git/a"},
		"": {
			"https://host/acme/shop.git%3Fprivate_token%3DSECRET", "https://host/acme/shop%253FSECRET", "git@host:acme/shop%23SECRET",
			"https://ben:12/SECRET%40host/acme/shop", "https://ben:ab/SECRET", "https://host/acme/shop.git SECRET",
			"https://ben:SECRET@host", "https://ben:abc/SECRET@host", "ext::sshpass -p SECRET ssh host %S acme/shop",
			"https://host/token=SECRET/acme/shop", "https://host/acme/shop.git%3Ftoken=SECRET", "https://ben:1/SECRET?x@host/acme/shop",
		},
	} {
		for _, url := range urls {
			if got, err := CleanRepo(url); got != want || (err == nil) != (want != "") {
				t.Errorf("%s gives %q, %v, want %q", url, got, err, want)
			}
		}
	}
}

func TestNoPasswordOrQueryGetsIntoAName(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	secret := func(marks string) (text string) {
		for range 1 + random.IntN(4) {
			text += []string{"zz", "77", "zz.zz"}[random.IntN(3)] + string(marks[random.IntN(len(marks))])
		}
		return text + "zz"
	}
	for range 20000 {
		url := []string{"https://", "ssh://", "hg::https://", ""}[random.IntN(4)]
		if url == "" || random.IntN(2) == 0 {
			url += "ben:" + secret(`/@:?#;&=+% \[]`) + "@"
		}
		if url += "host/acme/shop.git"; random.IntN(2) == 0 {
			url += "?token=" + secret("/:?#;&=+%")
		}
		if name, _ := CleanRepo(url); name != "acme/shop" && name != "" {
			t.Fatalf("%s gives %q", url, name)
		}
	}
}
