// Command client asks a server for a load balancer, and lists its cluster's.
//
//	TOKEN=$(cat ~/.lbaas/admin.token) go run ./examples/client 127.0.0.1:7070
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/lbaas-project/lbaas/clients"
	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: TOKEN=... client HOST:PORT")
	}
	if err := run(context.Background(), os.Args[1], os.Getenv("TOKEN")); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, server, token string) error {
	client, err := clients.Dial(server, token)
	if err != nil {
		return err
	}
	defer client.Close()

	reply, err := client.EnsureLB(ctx, &lbaasv1.EnsureLBRequest{
		Cluster: "blue", Namespace: "shop", Name: "dns",
		Ports:    []*lbaasv1.Port{{Port: 53, NodePort: 30053, Protocol: "UDP"}},
		Settings: &lbaasv1.Settings{Type: lbaasv1.LBType_LB_TYPE_NLB, Hostnames: []string{"ns.example.com"}},
	})
	if stored := clients.Outcome(err); stored != nil {
		return fmt.Errorf("the claim is stored, and is %s: %w", stored.GetLb().GetState(), err)
	} else if err != nil {
		return err // nothing has changed; clients.Violations lists the fields at fault
	}
	fmt.Println("serving at", reply.GetLb().GetDnsName())

	for lb, err := range client.LBs(ctx, "blue") {
		if err != nil {
			return err
		}
		fmt.Println(lb.GetNamespace(), lb.GetName(), lb.GetState())
	}
	return nil
}
