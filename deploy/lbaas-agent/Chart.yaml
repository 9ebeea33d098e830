apiVersion: v2
name: lbaas-agent
description: Gives a cluster's Services load balancers from an lbaas server
version: 0.1.0
