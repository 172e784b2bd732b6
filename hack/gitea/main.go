// Command gitea starts Gitea in a namespace of the local cluster, and creates a repository and a Secret for runs to
// use. Run it from the checkout's root. See docs/development/local-cluster.md.
//
//	go run ./hack/gitea [-namespace NAME] REPOSITORY...
package main

import (
	"flag"
	"fmt"
	"os"

	"gatehouse.dev/gatehouse/hack/gitea/localgitea"
)

func main() {
	namespace := flag.String("namespace", "default", "the namespace of Gitea and of the Secret forge")
	flag.Parse()
	if err := run(*namespace, flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "gitea:", err)
		os.Exit(1)
	}
}

func run(namespace string, repositories []string) error {
	server, err := localgitea.Start(".", namespace)
	if err != nil {
		return err
	}
	defer server.Close()
	token, err := server.NewWriteToken()
	if err != nil {
		return err
	}
	if err := server.StoreToken(namespace, "forge", token); err != nil {
		return err
	}
	fmt.Printf("Sign in as %s with the password %s. The Secret forge has a token and ca.crt.\n", localgitea.User, server.Password)
	for _, name := range repositories {
		repository, err := server.NewRepository(name, map[string]string{"README.md": "# " + name + "\n"})
		if err != nil {
			return err
		}
		fmt.Println(repository.URL)
	}
	return nil
}
