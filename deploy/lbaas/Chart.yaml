apiVersion: v2
name: lbaas
description: The lbaas server, which keeps AWS load balancers for many clusters
version: 0.1.0
