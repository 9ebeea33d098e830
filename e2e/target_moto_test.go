package e2e

import (
	"crypto/rand"
	"fmt"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/route53"

	"github.com/lbaas-project/lbaas/clients"
	"github.com/lbaas-project/lbaas/e2e/internal/rig"
)

// motoLacks holds for moto 5.1.22.
func motoLacks(k kind) map[feature]string {
	lacks := map[feature]string{
		traffic:          "moto carries no traffic and answers no DNS",
		faults:           "moto cannot be made to fail a call",
		scopes:           "moto carries no traffic and answers no DNS, in any account",
		nameConflicts:    "moto lets CREATE add a second record set with the same name and type",
		recreatedRecords: "moto refuses to create a deleted record again while another sorts after it",
	}
	if k == classic {
		lacks[backendProtocol] = "moto discards a listener's InstanceProtocol, and echoes its Protocol"
	} else {
		lacks[editedTLS] = "moto's ModifyListener refuses the protocol TLS"
		lacks[oneZone] = "moto's SetSubnets demands two zones, even of an NLB"
		lacks[movedNodePorts] = "moto knows a target by its instance alone, so deregistering the old port removes the new one"
	}
	return lacks
}

// moto is the VPC that this run's scenarios share.
var moto struct {
	target

	seeding sync.Once
}

func motoTarget(t *testing.T, k kind) target {
	t.Helper()
	address := rig.Must(url.Parse(*motoURL))(t)
	if !clients.IsLoopback(address.Host) {
		t.Fatalf("-moto %s is not on loopback; give a URL such as http://127.0.0.1:5000", *motoURL)
	}
	moto.seeding.Do(func() { moto.target = seedMoto(t) })
	if moto.vpc == "" {
		t.Fatal("moto could not be seeded; the first failure has the cause")
	}
	tg := moto.standIn(t, *motoURL, httputil.NewSingleHostReverseProxy(address))
	tg.lacks = motoLacks(k)
	// A zone each, since another scenario's records would bring on recreatedRecords' fault.
	tg.zone = strings.ToLower(rand.Text()) + ".example.com"
	rig.Must(route53.NewFromConfig(tg.config).CreateHostedZone(t.Context(), &route53.CreateHostedZoneInput{Name: &tg.zone, CallerReference: &tg.zone}))(t)
	return tg
}

func seedMoto(t *testing.T) target {
	t.Helper()
	ctx, api := t.Context(), ec2.NewFromConfig(standInConfig(*motoURL))
	vpc := rig.Must(api.CreateVpc(ctx, &ec2.CreateVpcInput{CidrBlock: new("10.0.0.0/16")}))(t).Vpc.VpcId
	gateway := rig.Must(api.CreateInternetGateway(ctx, nil))(t).InternetGateway.InternetGatewayId
	rig.Must(api.AttachInternetGateway(ctx, &ec2.AttachInternetGatewayInput{VpcId: vpc, InternetGatewayId: gateway}))(t)
	routes := rig.Must(api.CreateRouteTable(ctx, &ec2.CreateRouteTableInput{VpcId: vpc}))(t).RouteTable.RouteTableId
	rig.Must(api.CreateRoute(ctx, &ec2.CreateRouteInput{RouteTableId: routes, DestinationCidrBlock: new("0.0.0.0/0"), GatewayId: gateway}))(t)

	subnet := func(n int, zone, role string) *string {
		return rig.Must(api.CreateSubnet(ctx, &ec2.CreateSubnetInput{
			VpcId: vpc, AvailabilityZone: &zone, CidrBlock: new(fmt.Sprintf("10.0.%d.0/24", n)),
			TagSpecifications: tagged(ec2types.ResourceTypeSubnet, role, "1"),
		}))(t).Subnet.SubnetId
	}
	var private []*string
	for i, zone := range []string{"us-east-1a", "us-east-1b"} {
		rig.Must(api.AssociateRouteTable(ctx, &ec2.AssociateRouteTableInput{RouteTableId: routes, SubnetId: subnet(i, zone, publicRole)}))(t)
		private = append(private, subnet(100+i, zone, privateRole))
	}

	cluster := func(name string) (ids []string) {
		tag := "kubernetes.io/cluster/" + name
		group := rig.Must(api.CreateSecurityGroup(ctx, &ec2.CreateSecurityGroupInput{
			VpcId: vpc, GroupName: new(name + "-nodes"), Description: new("nodes"),
			TagSpecifications: tagged(ec2types.ResourceTypeSecurityGroup, tag, "owned"),
		}))(t).GroupId
		for _, subnet := range private {
			ids = append(ids, *rig.Must(api.RunInstances(ctx, &ec2.RunInstancesInput{
				ImageId: new("ami-12c6146b"), MinCount: new(int32(1)), MaxCount: new(int32(1)),
				SubnetId: subnet, SecurityGroupIds: []string{*group},
				TagSpecifications: tagged(ec2types.ResourceTypeInstance, tag, "owned"),
			}))(t).Instances[0].InstanceId)
		}
		return ids
	}
	return target{
		vpc: *vpc, blue: cluster("blue"), green: cluster("green"),
		// moto takes any IAM certificate on trust.
		certificates: []string{"arn:aws:iam::123456789012:server-certificate/old", "arn:aws:iam::123456789012:server-certificate/new"},
	}
}

func tagged(kind ec2types.ResourceType, key, value string) []ec2types.TagSpecification {
	return []ec2types.TagSpecification{{ResourceType: kind, Tags: []ec2types.Tag{{Key: &key, Value: &value}}}}
}
