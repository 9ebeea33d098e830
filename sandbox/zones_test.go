package sandbox_test

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
)

func TestAvailabilityZones(t *testing.T) {
	a := newAccount(t)
	out, err := a.ec2.DescribeAvailabilityZones(ctx, &ec2.DescribeAvailabilityZonesInput{})
	succeed(t, err)
	var zones []string
	for _, z := range out.AvailabilityZones {
		zones = append(zones, *z.ZoneName+" "+*z.ZoneType)
	}
	equal(t, "zones", zones, []string{"us-east-1a availability-zone", "us-east-1b availability-zone", "us-east-1c availability-zone"})
}
