package clients_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/lbaas-project/lbaas/clients"
	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
)

func Example() {
	client, err := clients.Dial("127.0.0.1:7070", os.Getenv("TOKEN"))
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()
	ctx := context.Background()

	resp, err := client.EnsureLB(ctx, &lbaasv1.EnsureLBRequest{
		Cluster: "blue", Namespace: "shop", Name: "web",
		Ports:    []*lbaasv1.Port{{Port: 80, NodePort: 30080}},
		Settings: &lbaasv1.Settings{Hostnames: []string{"shop.example.com"}},
	})
	if err != nil {
		fmt.Println(err)
		for _, v := range clients.Violations(err) {
			fmt.Println(" ", v)
		}
		if stored := clients.Outcome(err); stored != nil {
			fmt.Println("the claim is stored, and is", stored.GetLb().GetState())
		}
		return
	}
	fmt.Println("serving at", resp.GetLb().GetDnsName())

	for lb, err := range client.LBs(ctx, "blue") {
		if err != nil {
			fmt.Println(err)
			return
		}
		fmt.Println(lb.GetNamespace(), lb.GetName(), lb.GetState())
	}
}
