// Package sts stands in for the one STS call that confirms the account.
package sts

import (
	"github.com/lbaas-project/lbaas/sandbox/internal/wire"
	"github.com/lbaas-project/lbaas/sandbox/internal/world"
)

// Service is the STS API.
var Service = &wire.Service{
	Name:      "sts",
	Version:   "2011-06-15",
	Namespace: "https://sts.amazonaws.com/doc/2011-06-15/",
	Protocol:  wire.Query,
	Actions:   map[string]wire.Action{"GetCallerIdentity": wire.Handle(callerIdentity)},
}

type identity struct {
	Account string
	Arn     string
	UserID  string `xml:"UserId"`
}

func callerIdentity(*world.Tx, wire.None) (identity, error) {
	return identity{world.Account, "arn:aws:iam::" + world.Account + ":user/sandbox", "sandbox"}, nil
}
