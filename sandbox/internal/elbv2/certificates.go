package elbv2

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/lbaas-project/lbaas/sandbox/internal/lbapi"
	"github.com/lbaas-project/lbaas/sandbox/internal/wire"
	"github.com/lbaas-project/lbaas/sandbox/internal/world"
)

type certificate struct {
	CertificateARN string `xml:"CertificateArn"`
	IsDefault      *bool
}

// only returns the ARN in a list that AWS's model limits to one certificate.
func only(list []certificate) (string, error) {
	if len(list) != 1 || list[0].IsDefault != nil {
		return "", lbapi.Invalid("Exactly one certificate must be specified, without IsDefault.")
	}
	return list[0].CertificateARN, nil
}

type certificatesInput struct {
	ofListener
	Certificates []certificate
}

type certificatesOutput struct {
	Certificates wire.Members[certificate]
	NextMarker   string `xml:",omitempty"`
}

func addCertificates(tx *world.Tx, l listener, in certificatesInput) (out certificatesOutput, err error) {
	if l.Protocol != world.TLS {
		return out, lbapi.Invalid("A certificate cannot be specified for %s listeners", l.Protocol)
	}
	arn, err := only(in.Certificates)
	if err := cmp.Or(err, lbapi.CheckCertificate(tx, arn)); err != nil {
		return out, err
	}
	l.SNICertificates = world.Set(l.SNICertificates, []string{arn})
	l.save()
	count := 0
	for _, other := range l.nlb.Listeners {
		count += len(other.SNICertificates)
	}
	if count > maxCertificates {
		return out, wire.Errorf("TooManyCertificates", "A network load balancer can have at most %d certificates besides the default ones.", maxCertificates)
	}
	return certificatesOutput{Certificates: []certificate{{arn, new(false)}}}, nil
}

func removeCertificates(_ *world.Tx, l listener, in certificatesInput) (none wire.None, err error) {
	arn, err := only(in.Certificates)
	if err == nil && arn == l.Certificate && !slices.Contains(l.SNICertificates, arn) {
		return none, wire.Errorf("OperationNotPermitted", "The default certificate cannot be removed")
	}
	l.SNICertificates = world.Without(l.SNICertificates, []string{arn})
	l.save()
	return none, err
}

type describeCertificatesInput struct {
	lbapi.Paging
	ofListener
}

// describeCertificates lists the default certificate twice if it was added too.
func describeCertificates(tx *world.Tx, l listener, in describeCertificatesInput) (out certificatesOutput, err error) {
	all := wire.Map(l.SNICertificates, func(arn string) certificate { return certificate{arn, new(false)} })
	if l.Certificate != "" {
		all = append(all, certificate{l.Certificate, new(true)})
	}
	out.Certificates, out.NextMarker, err = page(tx, in.Paging, all,
		func(c certificate) string { return fmt.Sprint(c.CertificateARN, "/", *c.IsDefault) },
		func(c certificate) certificate { return c })
	return out, err
}
